package lower

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// audit follows the instruction at place with the checks that take no part in its result.
func (l *lowerer) audit(place int) {
	if !l.options.Check {
		return
	}
	switch in := &l.ix.Module.Instructions[place]; in.Op {
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		l.auditChain(in)
	case spirv.OpStore:
		l.auditStore(in.ID(0), in.ID(1))
	case spirv.OpAtomicFAddEXT:
		l.auditStore(in.ID(0), in.ID(3))
	case spirv.OpImageWrite:
		l.auditOutput(l.operand(in, 2))
	case spirv.OpFConvert, spirv.OpConvertSToF, spirv.OpConvertUToF:
		l.auditConversion(l.operand(in, 0), l.value(in.Result))
	case spirv.OpExtInst:
		if set, op := l.ix.ExtInst(in); set == spirv.SetGLSL && slices.Contains(unbounded, spirv.GLSLOp(op)) {
			l.auditFunction(in)
		}
	}
}

var varyingDescriptor = ir.Check{
	Kind: diag.UndefinedResult, Cause: ir.VaryingDescriptor,
	Message: "one subgroup picks descriptors {0} and {1} of an array, and the index is not marked NonUniform",
}

func (l *lowerer) auditChain(in *spirv.Instruction) {
	base := l.operand(in, 0).ptr
	for i := 1; i < len(in.Operands); i++ {
		by := l.operand(in, i)
		if _, known := l.f.Constant(by.parts[0]); known {
			continue
		}
		// Vulkan, VUID-RuntimeSpirv-subgroupSize-10149.
		if i == 1 && base != nil && base.home == inDescriptors && !l.isNonUniform(in.Result) && !l.isNonUniform(in.ID(i)) {
			index := l.index(by)
			least := l.b.AddResult(l.b.Emit(ir.OpReduce, ir.Reduction{Op: ir.OpUMin, Cluster: l.f.SubgroupSize}.Imm(), index), ir.B32)
			l.checkAs(varyingDescriptor, l.b.Op(ir.OpNe, index, least), least, index)
		}
		if l.options.Strict && !l.options.Robust && by.typ.Width == 32 {
			const depth = 6
			l.check(diag.OutOfBounds, l.wraps(by.parts[0], depth), "an index has wrapped past 32 bits, to {0}", by.parts[0])
		}
	}
}

// isNonUniform reports whether id is decorated so, or any pointer or image that is made from it.
func (l *lowerer) isNonUniform(id spirv.ID) bool {
	if l.nonUniform == nil {
		l.nonUniform = map[spirv.ID]bool{}
		for _, in := range slices.Backward(l.ix.Module.Instructions) {
			if in.Result == 0 || !l.nonUniform[in.Result] && !l.ix.HasDecoration(in.Result, spirv.DecorationNonUniform) {
				continue
			}
			switch l.nonUniform[in.Result] = true; in.Op {
			case spirv.OpSampledImage:
				l.nonUniform[in.ID(1)] = true
				fallthrough
			case spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpLoad, spirv.OpCopyObject, spirv.OpImage, spirv.OpImageTexelPointer:
				l.nonUniform[in.ID(0)] = true
			}
		}
	}
	return l.nonUniform[id]
}

// wraps returns a Bool that holds if a sum of products has lost its upper bits. A hash
// is meant to, but ends in a mask, a shift or a remainder, at which the search stops.
// So is a negative offset, whatever its type.
func (l *lowerer) wraps(v ir.Value, depth int) ir.Value {
	b, def := l.b, l.f.Def(v)
	if depth == 0 || !slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl}, def.Op) {
		return b.Bool(false)
	}
	x, y := def.Args[0], def.Args[1]
	lost := l.or(l.wraps(x, depth-1), l.wraps(y, depth-1))
	const leastNegative = 3 << 30
	switch def.Op {
	case ir.OpSub:
		return lost
	case ir.OpAdd:
		return l.or(lost, b.Op(ir.OpAnd, b.Op(ir.OpULt, v, x), l.with(ir.OpULt, b.Op(ir.OpUMax, x, y), leastNegative)))
	case ir.OpShl:
		y = b.Op(ir.OpShl, b.U32(1), y)
	}
	unsigned, signed := l.with(ir.OpNe, b.Op(ir.OpUMulHi, x, y), 0), b.Op(ir.OpNe, b.Op(ir.OpSMulHi, x, y), l.with(ir.OpSar, v, 31))
	return l.or(lost, b.Op(ir.OpAnd, unsigned, signed))
}

func (l *lowerer) auditStore(pointer, object spirv.ID) {
	if l.isOutput(pointer) {
		l.auditOutput(l.value(object))
	}
}

// isOutput reports whether what is stored through a pointer outlasts the dispatch.
func (l *lowerer) isOutput(pointer spirv.ID) bool {
	switch l.typeOf(l.ix.TypeOf(pointer)).Class {
	case spirv.StorageClassStorageBuffer, spirv.StorageClassUniform, spirv.StorageClassPhysicalStorageBuffer:
		return true
	}
	return false
}

// auditOutput has the checker notice each NaN and infinity in v.
func (l *lowerer) auditOutput(v value) {
	switch t := v.typ; {
	case len(v.parts) == 0:
	case isSoftFloat(t):
		minusInfinity := l.encode(t, l.b.F32(float32(math.Inf(-1))))
		l.check(diag.NonFinite, l.isNonFinite(l.floatBits(t, v.parts[0])), "", v.parts[0], minusInfinity)
	case t.Kind == types.Float:
		bits, infinity := l.floatBits(t, v.parts[0])
		minusInfinity := infinity + infinity&-infinity | infinity
		l.check(diag.NonFinite, l.isNonFinite(bits, infinity), "", bits, l.b.U32(uint32(minusInfinity)))
	case t.Kind == types.Vector, t.Kind == types.Matrix, t.Kind == types.Array, t.Kind == types.Struct:
		for i := range t.Children() {
			l.auditOutput(l.child(v, i))
		}
	}
}

// isSoftFloat reports whether t is a float that integer operations convert, in which the checker sees no overflow.
func isSoftFloat(t *typ) bool { return t.Kind == types.Float && t.Encoding != types.IEEE754 }

func (l *lowerer) auditConversion(operand, result value) {
	from, to := operand.typ.Scalar(), result.typ.Scalar()
	if !isSoftFloat(from) && !isSoftFloat(to) || to.Width == 64 {
		return
	}
	for i, x := range result.parts {
		source, wasFinite := l.b.U32(0), l.b.U32(1)
		if from.Kind == types.Float {
			bits, infinity := l.floatBits(from, operand.parts[i])
			if source, wasFinite = operand.parts[i], l.choose(l.isNonFinite(bits, infinity), l.b.U32(0), wasFinite); from.Width == 64 {
				source = bits
			}
		}
		l.check(ir.Converted, l.isNonFinite(l.floatBits(to, x)), "", x, source, wasFinite)
	}
}

// floatBits returns a B32 that holds the sign and the exponent of x, and what that is for infinity.
func (l *lowerer) floatBits(t *typ, x ir.Value) (bits ir.Value, infinity uint64) {
	switch {
	case t.Encoding != types.IEEE754:
		return l.widen(t, x), exponentMask(float32Type)
	case t.Width == 64:
		return l.b.Op(ir.OpHigh, x), exponentMask(t) >> 32
	}
	return x, exponentMask(t)
}

func (l *lowerer) isNonFinite(bits ir.Value, infinity uint64) ir.Value {
	return l.with(ir.OpEq, l.with(ir.OpAnd, bits, infinity), infinity)
}

// unbounded lists the functions whose expansions may pick an infinity, and not compute it.
var unbounded = []spirv.GLSLOp{
	spirv.GLSLExp, spirv.GLSLExp2, spirv.GLSLLog, spirv.GLSLLog2, spirv.GLSLPow,
	spirv.GLSLInverseSqrt, spirv.GLSLSinh, spirv.GLSLCosh, spirv.GLSLAtanh,
}

func (l *lowerer) auditFunction(in *spirv.Instruction) {
	result := l.value(in.Result)
	t := result.typ.Scalar()
	if t.Width == 64 {
		return
	}
	for i, x := range result.parts {
		made := l.floatUnary(spirv.OpIsInf, t, x)
		for n := 2; n < len(in.Operands); n++ {
			made = l.b.Op(ir.OpAnd, made, l.b.Not(l.isNonFinite(l.floatBits(t, l.operand(in, n).parts[i]))))
		}
		l.check(ir.Infinite, made, "", x)
	}
}

// valueOn returns a value as an edge passes it. The checker gets a constant for the edge's own
// condition, as in a && b, so that it sees that the result depends on a only by the branch.
func (l *lowerer) valueOn(from, to int, id spirv.ID) value {
	v, end := l.value(id), l.frame.Blocks[from].Terminator()
	if !l.options.Check || end.Op != spirv.OpBranchConditional || end.ID(1) == end.ID(2) {
		return v
	}
	holds := l.label(end, 1) == to
	if def := l.ix.Def(end.ID(0)); def.Op == spirv.OpLogicalNot && def.ID(0) == id {
		return value{typ: v.typ, parts: []ir.Value{l.b.Bool(!holds)}}
	}
	if end.ID(0) == id {
		return value{typ: v.typ, parts: []ir.Value{l.b.Bool(holds)}}
	}
	return v
}
