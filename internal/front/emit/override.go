package emit

import (
	"slices"

	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// An override is a specialisation constant, unless its initializer uses other
// overrides. Then it stands for that expression, which OpSpecConstantOp
// computes if it can, and the start of the entry point otherwise.
//
// The size of a workgroup or an array has to be a constant. If OpSpecConstantOp
// cannot compute it, the overrides that it uses are pinned: they become plain
// constants, so that nobody can change one and leave the size behind.

// Portability is the ID of warnings that matter only if the SPIR-V is used apart
// from its source.
const Portability = "portability"

func (e *emitter) declareOverrides() {
	var sizes []*tree.Expr
	for _, v := range e.module.Globals {
		if v.Kind == tree.Override && v.Init != nil && !e.isEarly(v.Init) {
			e.globals[v.Slot].late = true
		} else if v.Type.Length != nil {
			sizes = append(sizes, e.module.Lengths[v.Type.Length])
		}
		if e.globals[v.Slot].late || v.Kind == tree.Var && v.Init != nil && v.Init.Phase != tree.Compile {
			e.computed = append(e.computed, v)
		}
	}
	for _, entry := range e.module.Entries {
		sizes = append(sizes, entry.WorkgroupSize[:]...)
	}
	for _, size := range sizes {
		if !e.Final && !e.isEarly(size) {
			e.pinUses(size)
		}
	}
	for _, v := range slices.Backward(e.module.Globals) {
		if e.globals[v.Slot].pinned {
			e.pinUses(v.Init)
		}
	}
	for _, v := range e.module.Globals {
		if v.Kind == tree.Override {
			e.declareOverride(v, &e.globals[v.Slot])
		}
	}
}

func (e *emitter) pinUses(x *tree.Expr) {
	x.Walk(func(part *tree.Expr) {
		if part.Op == op.Variable {
			e.globals[part.Variable.Slot].pinned = true
		}
	})
}

func (e *emitter) declareOverride(v *tree.Variable, g *global) {
	switch {
	case g.late:
		return
	case v.Init != nil:
		g.id = e.early(v.Init)
		return
	}
	// Without a default it is 1, which is valid as a size and as a divisor.
	value, _ := constant.Eval(op.Convert, v.Type, constant.Bool(true))
	if v.Default != nil {
		value = *v.Default
	}
	if g.pinned {
		e.log.Warnf(v.Span, "'%s' cannot be specialised in the SPIR-V, which has no way to compute a size from it", v.Name).ID = Portability
		g.id = e.constant(value)
		return
	}
	g.id = e.b.SpecConstant(e.typeOf(v.Type), v.SpecID, uint64(value.Bits()))
	e.b.Name(g.id, v.Name)
}

// isEarly reports whether x can be a specialisation constant. In a shader,
// OpSpecConstantOp works on integers and booleans only.
func (e *emitter) isEarly(x *tree.Expr) bool {
	switch {
	case x.Op == op.Constant:
		return true
	case x.Op == op.Variable:
		return !e.globals[x.Variable.Slot].late
	case !x.Type.IsScalar() || x.Type.IsFloat():
		return false
	}
	for _, arg := range x.Args {
		if !arg.Type.IsScalar() || arg.Type.IsFloat() || !e.isEarly(arg) {
			return false
		}
	}
	switch x.Op {
	case op.Convert, op.Bitcast, op.Select, op.Min, op.Max, op.Clamp:
		return true
	}
	return op.Negate <= x.Op && x.Op <= op.LogicalOr
}

// early returns the specialisation constant for x, of which isEarly holds.
func (e *emitter) early(x *tree.Expr) spirv.ID {
	switch x.Op {
	case op.Constant:
		return e.literal(x.Value)
	case op.Variable:
		return e.globals[x.Variable.Slot].id
	}
	args := make([]spirv.ID, len(x.Args))
	for i, arg := range x.Args {
		args[i] = e.early(arg)
	}
	from := x.Args[0].Type
	pick := func(relation op.Op, a, b spirv.ID) spirv.ID {
		return e.specOp(spirv.OpSelect, x.Type, e.specOp(opcode(relation, from), types.Bool, a, b), a, b)
	}
	switch x.Op {
	case op.Convert, op.Bitcast:
		return e.earlyConvert(args[0], from, x.Type)
	case op.Select:
		return e.specOp(spirv.OpSelect, x.Type, args[2], args[1], args[0])
	case op.Min:
		return pick(op.Less, args[0], args[1])
	case op.Max:
		return pick(op.Greater, args[0], args[1])
	case op.Clamp:
		return pick(op.Less, pick(op.Greater, args[0], args[1]), args[2])
	}
	return e.specOp(opcode(x.Op, from), x.Type, args...)
}

func (e *emitter) earlyConvert(x spirv.ID, from, to *types.Type) spirv.ID {
	switch {
	case from == to:
		return x
	case from == types.Bool:
		return e.specOp(spirv.OpSelect, to, x, e.number(to, 1), e.number(to, 0))
	case to == types.Bool:
		return e.specOp(spirv.OpINotEqual, to, x, e.number(from, 0))
	}
	return e.specOp(spirv.OpIAdd, to, x, e.number(to, 0))
}

func (e *emitter) specOp(code spirv.Op, t *types.Type, args ...spirv.ID) spirv.ID {
	return e.b.Unique(spirv.OpSpecConstantOp, e.typeOf(t), append([]uint32{uint32(code)}, spirv.Words(args...)...)...)
}

// size returns a size as an unsigned constant or specialisation constant.
func (e *emitter) size(x *tree.Expr) spirv.ID {
	switch {
	case x.Phase == tree.Pipeline && !e.Final && e.isEarly(x):
		return e.earlyConvert(e.early(x), x.Type, types.Uint)
	case x.Value == nil || x.Value.Int() < 1:
		return e.uint(1) // the front end has said that no pipeline can be made of this
	}
	return e.uint(uint64(x.Value.Int()))
}

// override returns the value of an override in a function.
func (f *function) override(v *tree.Variable) spirv.ID {
	if g := &f.globals[v.Slot]; !g.late {
		return g.id
	}
	return f.Load(f.use(f.privateOf(v)))
}

// privateOf returns the variable of a private var or of a late override.
func (e *emitter) privateOf(v *tree.Variable) spirv.ID {
	g := &e.globals[v.Slot]
	if g.id == 0 {
		g.id = e.b.Variable(spirv.StorageClassPrivate, e.typeOf(v.Type), 0)
		e.b.Name(g.id, v.Name)
	}
	return g.id
}
