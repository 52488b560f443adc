package lower

import (
	"math"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// combiners has the operation of each instruction from OpGroupNonUniformIAdd on.
var combiners = [...]ir.Op{
	ir.OpAdd, ir.OpFAdd, ir.OpMul, ir.OpFMul, ir.OpSMin, ir.OpUMin, ir.OpFMin, ir.OpSMax, ir.OpUMax, ir.OpFMax,
	ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpAnd, ir.OpOr, ir.OpXor,
}

func (l *lowerer) groupArithmetic(t *typ, in *spirv.Instruction) value {
	form, cluster := ir.OpReduce, l.f.SubgroupSize
	switch operation := spirv.GroupOperation(in.Operands[1]); operation {
	case spirv.GroupOperationReduce:
	case spirv.GroupOperationInclusiveScan:
		form = ir.OpScan
	case spirv.GroupOperationExclusiveScan:
		form = ir.OpScanExclusive
	case spirv.GroupOperationClusteredReduce:
		cluster = l.clusterSize(in, 3)
	default:
		l.refuse("the group operation %v", operation)
	}
	op, v := combiners[in.Op-spirv.OpGroupNonUniformIAdd], l.operand(in, 2)
	return l.mapParts(t, func(i int) ir.Value { return l.groupPart(t.Scalar(), op, form, cluster, v.parts[i]) })
}

// clusterSize returns the optional operand at word i, or else the subgroup size.
func (l *lowerer) clusterSize(in *spirv.Instruction, i int) uint32 {
	size := l.f.SubgroupSize
	if i >= len(in.Operands) {
		return size
	}
	n := l.literal(in, i)
	if n == 0 || n&(n-1) != 0 {
		l.invalid("the cluster size of %v is %d, which is not a power of two", in.Op, n)
	}
	l.check(diag.UndefinedResult, l.b.Bool(n > size), "a cluster of {0} lanes is larger than the subgroup, which has {1}", l.b.U32(n), l.b.U32(size))
	return min(n, size)
}

// groupPart combines a scalar by op over clusters of lanes; form is OpReduce or a scan.
func (l *lowerer) groupPart(t *typ, op, form ir.Op, cluster uint32, x ir.Value) ir.Value {
	b := l.b
	across := func(op ir.Op, word ir.Value) ir.Value {
		return b.AddResult(b.Emit(form, ir.Reduction{Op: op, Cluster: cluster}.Imm(), word), ir.B32)
	}
	switch {
	case op == ir.OpAnd || op == ir.OpOr || op == ir.OpXor:
		if x = l.byWords(x, func(word ir.Value) ir.Value { return across(op, word) }); t.Kind == types.Bool {
			return x
		}
		return l.wrap(t, x)
	case t.Width == 64 || t.Kind == types.Float && (l.flushed|l.truncated).has(t):
		return l.groupSerially(t, op, form, cluster, x)
	case op == ir.OpFAdd || op == ir.OpFMul:
		return l.round(t, across(op, l.widen(t, x)))
	case op == ir.OpFMin || op == ir.OpFMax:
		// Flipping all but the sign of a negative float makes floats sort as signed integers, and is its own inverse.
		key := func(x ir.Value) ir.Value { return b.Op(ir.OpXor, x, l.with(ir.OpShr, l.with(ir.OpSar, x, 31), 1)) }
		byKey, identity := ir.OpSMin, key(b.F32(float32(math.Inf(1))))
		if op == ir.OpFMax {
			byKey, identity = ir.OpSMax, key(b.F32(float32(math.Inf(-1))))
		}
		x = l.widen(t, x)
		return l.round(t, key(b.Op(byKey, across(byKey, l.choose(l.isNaN(x), identity, key(x))), identity)))
	case op == ir.OpSMin || op == ir.OpSMax: // in the high bits, the identity is that of the narrow type too
		spare := uint64(32 - t.Width)
		return l.with(ir.OpShr, across(op, l.with(ir.OpShl, x, spare)), spare)
	}
	return l.wrap(t, across(op, x))
}

// groupSerially is groupPart for the types that the IR cannot combine. It takes in one lane at a time.
func (l *lowerer) groupSerially(t *typ, op, form ir.Op, cluster uint32, x ir.Value) ir.Value {
	b, lane, total := l.b, l.lane(), l.f.NewVar(held(t))
	start := l.with(ir.OpAnd, lane, uint64(l.f.SubgroupSize-cluster))
	b.Set(total, l.identity(t, op))
	l.repeat(int(cluster), func(i ir.Value) {
		from := l.add(start, i)
		counts, y, sum := l.isActive(from), l.fromLane(x, from), b.Get(total)
		switch form {
		case ir.OpScan:
			counts = b.Op(ir.OpAnd, counts, b.Op(ir.OpULe, from, lane))
		case ir.OpScanExclusive:
			counts = b.Op(ir.OpAnd, counts, b.Op(ir.OpULt, from, lane))
		}
		switch op {
		case ir.OpFAdd, ir.OpFMul:
			y = l.arithmetic(op, t, sum, y)
		case ir.OpFMin, ir.OpFMax:
			y = l.extreme(op, t, sum, y)
		default:
			y = b.Op(op, sum, y)
		}
		b.Set(total, l.choose(counts, y, sum))
	})
	return b.Get(total)
}

func (l *lowerer) identity(t *typ, op ir.Op) ir.Value {
	var bits uint64
	switch op {
	case ir.OpMul:
		bits = 1
	case ir.OpFMul:
		bits = exponentMask(t) >> 1 & exponentMask(t)
	case ir.OpUMin:
		bits = t.Mask()
	case ir.OpSMin:
		bits = t.Mask() >> 1
	case ir.OpSMax:
		bits = t.SignBit()
	case ir.OpFMin:
		bits = exponentMask(t)
	case ir.OpFMax:
		bits = exponentMask(t) | t.SignBit()
	}
	return l.bits(t, bits)
}
