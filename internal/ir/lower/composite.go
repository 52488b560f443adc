package lower

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// aggregate is a struct or an array with too many scalars to split into parts.
// It has one of four forms.
type aggregate struct {
	children []value  // as it was constructed
	each     *value   // one value throughout
	memory   *pointer // a private copy, which nothing changes while the value is live
	patch    *patch
}

// patch is a big value with one child replaced, which spares each
// OpCompositeInsert of a long chain a copy of its own.
type patch struct {
	base, child value
	at          int
	depth       int // of patches, this one included
}

// mostPatches bounds the time that it takes to find a child.
const mostPatches = 256

// construct joins the operands of in.
func (l *lowerer) construct(t *typ, in *spirv.Instruction) value {
	if t.Kind == types.CooperativeMatrix {
		return l.replicate(t, l.operand(in, 0))
	}
	if isBig(t) {
		children := make([]value, len(in.Operands))
		for i := range children {
			children[i] = l.operand(in, i)
		}
		return value{typ: t, big: &aggregate{children: children}}
	}
	if t.IsOpaque() {
		l.refuse("%v of images or samplers", in.Op)
	}
	parts := make([]ir.Value, 0, t.Scalars)
	for i := range in.Operands {
		parts = append(parts, l.partsOf(l.operand(in, i))...)
	}
	return value{typ: t, parts: parts}
}

// pair returns a struct of two members of equal length, given the parts of both.
func pair(t *typ, parts []ir.Value) value {
	if !isBig(t) {
		return value{typ: t, parts: parts}
	}
	n := len(parts) / 2
	return value{typ: t, big: &aggregate{children: []value{{typ: t.Members[0].Type, parts: parts[:n]}, {typ: t.Members[1].Type, parts: parts[n:]}}}}
}

func (l *lowerer) replicate(t *typ, each value) value {
	if isBig(t) {
		return value{typ: t, big: &aggregate{each: &each}}
	}
	parts := l.partsOf(each)
	return l.mapParts(t, func(i int) ir.Value { return parts[i%len(parts)] })
}

// child returns a member or an element of v.
func (l *lowerer) child(v value, i int) value {
	t, first := v.typ.Child(i)
	switch {
	case v.typ.Kind == types.Array && i >= v.typ.Len: // only specialisation can shorten an array so
		l.invalid("index %d is past the end of an array of %d elements", i, v.typ.Len)
	case v.typ.Kind == types.CooperativeMatrix && i >= v.typ.Len:
		// The number is the device's choice, so a shader may have such an index behind a test of it.
		return l.unset(t, "a component past those that an invocation holds of a cooperative matrix", l.b.Site)
	case t.IsOpaque():
		return l.load(l.step(v.ptr, l.newValue(uint32Type, l.b.U32(uint32(i)))))
	case !isBig(v.typ):
		return value{typ: t, parts: v.parts[first:][:t.Scalars]}
	case v.big == nil:
		return l.zero(t)
	case v.big.patch != nil && v.big.patch.at == i:
		return l.retype(t, v.big.patch.child)
	case v.big.patch != nil:
		return l.retype(t, l.child(v.big.patch.base, i))
	case v.big.each != nil:
		return l.retype(t, *v.big.each)
	case v.big.children != nil:
		return l.retype(t, v.big.children[i])
	}
	p := l.at(v.big.memory, i)
	if isBig(t) {
		return value{typ: t, big: &aggregate{memory: p}}
	}
	return l.retype(t, l.load(p))
}

// retype returns v as a type with the same structure, as OpCopyLogical does.
func (l *lowerer) retype(t *typ, v value) value {
	if t.Scalars != v.typ.Scalars {
		l.invalid("two arrays that must match are specialised to different lengths")
	}
	v.typ = t
	return v
}

func (l *lowerer) extract(v value, path []uint32) value {
	for _, i := range path {
		v = l.child(v, int(min(i, math.MaxInt32)))
	}
	return v
}

func (l *lowerer) insert(whole, object value, path []uint32) value {
	if len(path) == 0 {
		return object
	}
	i := int(min(path[0], math.MaxInt32))
	if whole.typ.Kind == types.CooperativeMatrix && i >= whole.typ.Len {
		return whole
	}
	child := l.insert(l.child(whole, i), object, path[1:])
	if !isBig(whole.typ) {
		_, first := whole.typ.Child(i)
		parts := slices.Clone(whole.parts)
		copy(parts[first:], l.partsOf(child))
		return value{typ: whole.typ, parts: parts}
	}
	p := &patch{base: whole, child: child, at: i, depth: 1}
	if whole.big != nil && whole.big.patch != nil {
		p.depth += whole.big.patch.depth
	}
	return value{typ: whole.typ, big: &aggregate{patch: p}}
}

// flatten copies a value that is patched too often to memory that belongs to the current instruction.
func (l *lowerer) flatten(v value) value {
	if v.big == nil || v.big.patch == nil || v.big.patch.depth < mostPatches {
		return v
	}
	p := l.temporary(v.typ, l.place)
	l.store(p, v)
	return value{typ: v.typ, big: &aggregate{memory: p}}
}

func (l *lowerer) selectValue(t *typ, in *spirv.Instruction) value {
	cond, x, y := l.operand(in, 0), l.operand(in, 1), l.operand(in, 2)
	switch {
	case t.IsOpaque():
		l.refuse("OpSelect of images or samplers")
	case isBig(t):
		p := l.temporary(t, l.place)
		l.b.If(cond.parts[0], func() { l.store(p, x) }, func() { l.store(p, y) })
		return value{typ: t, big: &aggregate{memory: p}}
	}
	xs, ys := l.partsOf(x), l.partsOf(y)
	return l.mapParts(t, func(i int) ir.Value { return l.choose(cond.part(i), xs[i], ys[i]) })
}

func (l *lowerer) shuffle(t *typ, in *spirv.Instruction) value {
	x, y := l.operand(in, 0).parts, l.operand(in, 1).parts
	return l.mapParts(t, func(i int) ir.Value {
		switch from := in.Operands[2+i]; {
		case from == math.MaxUint32:
			return l.unset(t.Elem, "a component that OpVectorShuffle leaves undefined", l.b.Site).parts[0]
		case int(from) < len(x):
			return x[from]
		default:
			return y[int(from)-len(x)]
		}
	})
}

// componentIndex returns the index operand of a dynamic extraction or insertion.
func (l *lowerer) componentIndex(in *spirv.Instruction, vector *typ) ir.Value {
	i := l.index(l.operand(in, len(in.Operands)-1))
	if l.checksBounds() {
		n := l.b.U32(uint32(vector.Len))
		l.check(diag.OutOfBounds, l.b.Op(ir.OpULe, n, i), "index {0:s} is outside a vector of {1} components", i, n)
	}
	return i
}

func (l *lowerer) extractDynamic(t *typ, in *spirv.Instruction) value {
	v := l.operand(in, 0)
	return l.newValue(t, l.pick(v.parts, l.componentIndex(in, v.typ)))
}

// pick returns parts[i], or zero if there is none.
func (l *lowerer) pick(parts []ir.Value, i ir.Value) ir.Value {
	x := l.f.Const(l.f.Type(parts[0]), 0)
	for k, part := range parts {
		x = l.choose(l.with(ir.OpEq, i, uint64(k)), part, x)
	}
	return x
}

func (l *lowerer) insertDynamic(t *typ, in *spirv.Instruction) value {
	v, x, i := l.operand(in, 0), l.scalarOperand(in, 1), l.componentIndex(in, t)
	return l.mapParts(t, func(k int) ir.Value { return l.choose(l.with(ir.OpEq, i, uint64(k)), x, v.parts[k]) })
}

// reduceParts returns the combination by op of all the parts.
func (l *lowerer) reduceParts(op ir.Op, parts []ir.Value) ir.Value {
	x := parts[0]
	for _, y := range parts[1:] {
		x = l.b.Op(op, x, y)
	}
	return x
}
