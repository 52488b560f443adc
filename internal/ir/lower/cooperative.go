package lower

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// The parts of a cooperative matrix (SPV_KHR_cooperative_matrix) are a fragment, as
// the IR defines it, so all that works component by component treats it as a vector. At
// workgroup scope each subgroup has a strip of the columns, and does its own part of a product.

// strip returns the shape of what a subgroup holds of a matrix.
func strip(t *typ) ir.Shape { return ir.Shape{Rows: t.Cooperation.Rows, Columns: t.Cooperation.Strip} }

// checkCooperative checks the type at place, now that it is specialised.
func (m *Module) checkCooperative(place int) {
	c := m.declared[place].Cooperation
	switch m.cooperates = true; {
	case min(c.Rows, c.Columns) == 0:
		m.fail(diag.Invalid, place, fmt.Sprintf("a cooperative matrix has %d rows and %d columns", c.Rows, c.Columns))
	case c.Scope != spirv.ScopeSubgroup && c.Scope != spirv.ScopeWorkgroup:
		m.fail(diag.Unsupported, place, fmt.Sprintf("a cooperative matrix at the scope %v is not supported", c.Scope))
	}
	m.limitAt(place, uint64(max(c.Rows, c.Columns)), limits.MatrixSide, "rows or columns in a cooperative matrix")
}

// inScopes returns the module with the lengths that its cooperative matrices have in f.
func (m *Module) inScopes(f *ir.Func) *Module {
	m = newModule(m.ix, m.given, types.Scopes{Subgroup: int(f.SubgroupSize), Workgroup: f.Invocations()})
	for place, t := range m.declared {
		if t != nil && t.Kind == types.CooperativeMatrix {
			m.limitAt(place, uint64(t.Len), limits.MatrixComponents, "components of a cooperative matrix in one invocation")
		}
	}
	return m
}

// cooperative lowers the instructions that only cooperative matrices have.
func (l *lowerer) cooperative(t *typ, in *spirv.Instruction) value {
	switch in.Op {
	case spirv.OpCooperativeMatrixLengthKHR:
		return l.newValue(t, l.b.U32(uint32(l.typeOf(in.ID(0)).Len)))
	case spirv.OpCooperativeMatrixLoadKHR:
		return l.loadMatrix(t, in)
	case spirv.OpCooperativeMatrixStoreKHR:
		l.storeMatrix(in)
		return value{}
	}
	return l.matrixProduct(t, in)
}

// checkTangled has the checker require the whole scope of an instruction that works component by component.
func (l *lowerer) checkTangled(t *typ, in *spirv.Instruction) {
	class := in.Op.Class()
	if l.options.Check && (class == spirv.ClassArithmetic || class == spirv.ClassConversion || in.Op == spirv.OpCompositeConstruct) {
		l.converge(t)
	}
}

// converge makes it a fault, in any run, if only some of the scope of a matrix is here.
func (l *lowerer) converge(t *typ) {
	size, n := int(l.f.SubgroupSize), l.f.Invocations()
	if n%size != 0 {
		l.invalid("cooperative matrices need whole subgroups, but a workgroup has %d invocations and a subgroup %d: choose a subgroup size that divides it", n, size)
	}
	l.effects++
	if t.Cooperation.Scope == spirv.ScopeWorkgroup {
		l.b.Emit(ir.OpBarrier, 0).Access = &ir.Access{} // which orders none of the shader's accesses
		return
	}
	present := l.ballot(l.b.Bool(true))[:l.ballotWords()]
	some := l.with(ir.OpNe, l.reduceParts(ir.OpAnd, present), 1<<min(size, 32)-1)
	l.b.Emit(ir.OpCheck, l.checkID(diag.BarrierDivergence, "only some of a subgroup reaches this operation on a cooperative matrix"), some)
}

// subgroupIndex returns that of the invocation's subgroup.
func (l *lowerer) subgroupIndex() ir.Value {
	return l.with(ir.OpUDiv, l.f.Builtin(ir.LocalIndex), uint64(l.f.SubgroupSize))
}

// matrixProduct lowers OpCooperativeMatrixMulAddKHR. Floats are summed in float32, and rounded once more at the end.
func (l *lowerer) matrixProduct(t *typ, in *spirv.Instruction) value {
	a, b, c := l.operand(in, 0), l.operand(in, 1), l.operand(in, 2)
	for _, each := range []*typ{a.typ, b.typ, c.typ, t} {
		if each.Elem.Width == 64 {
			l.refuse("%v of 64-bit components", in.Op)
		} else if each.Elem.Kind != t.Elem.Kind {
			l.refuse("%v of both integers and floats", in.Op)
		}
	}
	var operands spirv.CooperativeMatrixOperands
	if len(in.Operands) > 3 {
		operands = spirv.CooperativeMatrixOperands(in.Operands[3])
	}
	has := func(flag spirv.CooperativeMatrixOperands) bool { return operands&flag != 0 }
	if l.converge(t); t.Cooperation.Strip < t.Cooperation.Columns || a.typ.Cooperation.Strip < a.typ.Cooperation.Columns {
		a.parts = l.gatherStrips(a)
	}
	p := ir.Product{M: t.Cooperation.Rows, N: t.Cooperation.Strip, K: b.typ.Cooperation.Rows}
	var x, y []ir.Value
	p.Factors[0].Format, x = l.factor(a, has(spirv.CooperativeMatrixOperandsMatrixASignedComponentsKHR))
	p.Factors[1].Format, y = l.factor(b, has(spirv.CooperativeMatrixOperandsMatrixBSignedComponentsKHR))
	l.spend(len(x) + len(y))

	if t.Elem.Kind == types.Float {
		sums := l.b.MatMul(p, x, y, collect(t.Len, func(i int) ir.Value { return l.widen(c.typ, c.parts[i]) }))
		return l.mapParts(t, func(i int) ir.Value { return l.round(t, sums[i]) })
	}
	addend := collect(t.Len, func(i int) ir.Value {
		return l.extend(c.typ.Elem, c.parts[i], ir.B32, has(spirv.CooperativeMatrixOperandsMatrixCSignedComponentsKHR))
	})
	if !has(spirv.CooperativeMatrixOperandsSaturatingAccumulationKHR) {
		sums := l.b.MatMul(p, x, y, addend)
		return l.mapParts(t, func(i int) ir.Value { return l.wrap(t.Elem, sums[i]) })
	}
	sums, signed := l.b.MatMul(p, x, y, l.zero(t).parts), has(spirv.CooperativeMatrixOperandsMatrixResultSignedComponentsKHR)
	return l.mapParts(t, func(i int) ir.Value {
		return l.saturatingAdd(t.Elem, l.wrap(t.Elem, sums[i]), l.wrap(t.Elem, addend[i]), signed)
	})
}

// factor returns the fragment of A or B in a format of the IR's.
func (l *lowerer) factor(v value, signed bool) (ir.Format, []ir.Value) {
	switch t := v.typ.Elem; {
	case t.Kind == types.Int && t.Width == 8 && signed:
		return ir.Int8, v.parts
	case t.Kind == types.Int && t.Width == 8:
		return ir.Uint8, v.parts
	case t.Kind == types.Int:
		return ir.Int32, collect(len(v.parts), func(i int) ir.Value { return l.extend(t, v.parts[i], ir.B32, signed) })
	case t.Encoding == types.BFloat16:
		return ir.BFloat16, v.parts
	case t.Width == 16 && !l.flushed.has(t):
		return ir.Float16, v.parts
	default:
		return ir.Float32, collect(len(v.parts), func(i int) ir.Value { return l.widen(t, v.parts[i]) })
	}
}

// gatherStrips returns the fragment of the whole of a workgroup's matrix, which
// the subgroups exchange through memory. They must have just met at a barrier.
func (l *lowerer) gatherStrips(v value) []ir.Value {
	size, own := int(l.f.SubgroupSize), strip(v.typ).Elements()
	whole := ir.Shape{Rows: v.typ.Cooperation.Rows, Columns: v.typ.Cooperation.Columns}
	l.limit(uint64(whole.Elements()), limits.GatheredElements, "elements in the left factor of a workgroup's product")
	if l.exchanged == 0 {
		l.exchanged = l.addRegion(ir.Region{Name: "a cooperative matrix", Space: ir.Workgroup}, nil)
	}
	region := &l.f.Regions[l.exchanged]
	region.Size = max(region.Size, uint32(4*(own*l.f.Invocations()/size+size)))

	a := ir.Access{Space: ir.Workgroup, Class: ir.ClassWorkgroup, Size: 4, Stride: 4}
	if l.options.Check { // as atomics they need no ordering, which would hide the shader's own races
		a.Flags, a.Scope = ir.Atomic|ir.NonPrivate, ir.ScopeWorkgroup
	}
	at := ir.Address{Region: l.b.U32(uint32(l.exchanged)), Index: l.add(l.with(ir.OpMul, l.subgroupIndex(), uint64(own)), l.lane()), Offset: l.b.U32(0)}
	for i, x := range v.parts {
		if a.Disp = uint32(4 * i * size); (i+1)*size <= own {
			l.b.Store(a, at, x)
		} else {
			l.b.If(l.with(ir.OpULt, l.lane(), uint64(own%size)), func() { l.b.Store(a, at, x) }, nil)
		}
	}
	l.converge(v.typ)
	return collect(whole.Values(l.f.SubgroupSize), func(i int) ir.Value {
		if at.Index, a.Disp = l.lane(), uint32(4*i*size); (i+1)*size > whole.Elements() {
			at.Index = l.with(ir.OpUMin, at.Index, uint64(whole.Elements()%size-1))
		}
		return l.b.Load(a, at, 1)[0]
	})
}
