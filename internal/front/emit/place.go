package emit

import (
	"encoding/binary"
	"slices"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// place is a part of a variable. Its access chain is emitted where it is
// accessed, so that a finding about an index has the position of the access.
type place struct {
	typ    *types.Type
	root   spirv.ID       // a variable, or a parameter that points to one
	global *tree.Variable // nil unless root is one of the program's module-scope variables
	path   []step
	picks  []uint8 // the components of the vector at the end of path, if not all

	// In an array of words there is no path, but an address in bytes.
	words    bool
	offset   spirv.ID // the part of it that is known at run time, or 0
	constant uint64   // and the rest
	limit    spirv.ID // the bytes that a runtime-sized typ has
}

// step selects a member, or else an element.
type step struct {
	index    spirv.ID
	isMember bool
}

// temporary returns a new function variable, holding value unless that is 0.
func (f *function) temporary(t *types.Type, value spirv.ID) place {
	return f.variableAt(t, value, f.position)
}

// variableAt is temporary for a variable that is declared at s. It has that position
// if a finding may trace an unset value to it, or an error its want of memory.
func (f *function) variableAt(t *types.Type, value spirv.ID, s report.Span) place {
	if (value == 0 || t.Scalars() > unrolledScalars) && !f.source.Sourceless {
		f.AmongVariables(f.line(s))
	}
	p := place{typ: t, root: f.Variable(f.typeOf(t), 0)}
	if value != 0 {
		f.Store(p.root, value)
	}
	return p
}

// place evaluates a reference, a pointer or a handle.
func (f *function) place(x *tree.Expr) place {
	if x == f.assigning {
		return f.assigned
	}
	f.spend()
	if x.Op == op.Variable && x.Variable.Global {
		return f.globalPlace(x.Variable)
	} else if x.Op == op.Variable {
		return *f.locals[x.Variable.Slot].place
	}
	p := f.place(x.Args[0])
	switch x.Op {
	case op.Member:
		return f.part(p, int(x.Field))
	case op.Index:
		return f.index(p, x.Args[1])
	case op.Swizzle:
		p.picks = x.Components()
	case op.BufferView:
		return f.view(p, x)
	}
	return p
}

func (f *function) globalPlace(v *tree.Variable) place {
	g := f.variable(v)
	p := place{typ: v.Type, root: f.use(g.id), global: v, words: g.word != nil}
	switch {
	case v.Type.Kind == types.KindBuffer:
		p.limit = f.bufferSize(p)
	case g.wrapped && !p.words:
		p.path = f.paths.List(step{f.uint(0), true})
	}
	return p
}

// part selects a member or an element by its number.
func (f *function) part(p place, i int) place {
	whole := p.typ
	if p.typ = whole.At(i); !p.words {
		return f.then(p, step{f.uint(uint64(i)), whole.Kind == types.KindStruct})
	}
	offset := types.Std430.Offset(whole, i)
	if p.constant += offset; p.typ.IsRuntimeSized() {
		p.limit = f.apply(op.Subtract, types.Uint, p.limit, f.uint(offset))
	}
	return p
}

func (f *function) index(p place, i *tree.Expr) place {
	if i.Phase == tree.Compile && p.typ.Count > 0 {
		return f.part(p, int(i.Value.Int()))
	}
	return f.element(p, f.value(i), i.Type)
}

// element selects an element by an index of type t.
func (f *function) element(p place, i spirv.ID, t *types.Type) place {
	if p.words {
		return f.wordElement(p, f.convert(i, t, types.Uint))
	}
	p.typ = p.typ.Elem
	return f.then(p, step{index: i})
}

func (f *function) then(p place, s step) place {
	path := f.paths.Make(len(p.path) + 1)
	path[copy(path, p.path)] = s
	p.path = path
	return p
}

// passedAs prepares p to be the argument for a parameter of type t. The result
// shares nothing with p.
func (p place) passedAs(f *function, t *types.Type) place {
	p.path = slices.Clone(p.path)
	if !p.words {
		return p
	}
	p.offset, p.constant = f.address(p), 0
	if p.typ = t.Elem; p.typ.Kind == types.KindBuffer && p.typ.Count > 0 {
		p.limit = f.count(p.typ)
	}
	return p
}

// variableParts returns what differs between places of one shape.
func (p *place) variableParts() []*spirv.ID {
	var parts []*spirv.ID
	if p.global == nil {
		parts = append(parts, &p.root)
	}
	for i := range p.path {
		if !p.path[i].isMember {
			parts = append(parts, &p.path[i].index)
		}
	}
	if p.words {
		parts = append(parts, &p.offset)
	}
	if p.words && (p.typ.Kind == types.KindBuffer || p.typ.IsRuntimeSized()) {
		parts = append(parts, &p.limit)
	}
	return parts
}

// appendShape describes all of p but the values of its variableParts.
func (p *place) appendShape(f *function, shape []byte) []byte {
	add := func(id spirv.ID, fixed bool) {
		if !fixed {
			id = f.b.TypeOf(id)
		}
		shape = binary.LittleEndian.AppendUint32(shape, uint32(id))
	}
	add(p.root, p.global != nil)
	for _, s := range p.path {
		add(s.index, s.isMember)
	}
	add(0, true)
	return shape
}

func (p place) hasLayout() bool { return p.words || p.global != nil && isBlock(p.global.Space) }

// pointer emits the access chain of a place that is not in an array of words.
func (f *function) pointer(p place) spirv.ID {
	if len(p.path) == 0 {
		return p.root
	}
	key := typeKey{Type: p.typ}
	if p.hasLayout() {
		key.explicit, key.layout = true, p.global.Layout
	}
	indices := make([]spirv.ID, len(p.path))
	for i, s := range p.path {
		indices[i] = s.index
	}
	return f.AccessChain(f.typeFor(key), p.root, indices...)
}

// reached returns p with its path taken, for a place whose parts are about to be
// accessed one by one. That gives each index one guard for all of them.
func (f *function) reached(p place) place {
	if !p.words {
		p.root, p.path = f.pointer(p), nil
	}
	return p
}

// isWhole reports whether p has the SPIR-V type of its value, so that one
// instruction can access it. A block never has: it is declared for its variable.
func (f *function) isWhole(p place) bool {
	if p.words {
		return p.typ.IsScalar()
	}
	return !p.hasLayout() || len(p.path) > 0 && f.isValueType(p.typ, p.global.Layout)
}

// mayPad reports whether p has to be stored part by part, to leave padding alone.
func (p place) mayPad() bool { return p.hasLayout() && !p.global.Layout.IsPacked(p.typ) }

// unrolledScalars is the size up to which an array is copied without a loop.
const unrolledScalars = 64

func needsLoop(t *types.Type) bool {
	return t.Kind == types.KindArray && t.Count > 1 && t.Scalars() > unrolledScalars
}

func (f *function) load(p place) spirv.ID {
	f.spend()
	switch {
	case p.picks != nil:
		picks := p.picks
		p.picks = nil
		return f.shuffle(p.typ.Elem, f.load(p), picks...)
	case f.isWhole(p) && p.words:
		return f.loadScalar(p)
	case f.isWhole(p):
		return f.Load(f.pointer(p))
	case needsLoop(p.typ):
		value := f.temporary(p.typ, 0)
		f.copyElements(value, p)
		return f.load(value)
	case !p.words && p.typ.Scalars() <= unrolledScalars:
		return f.asValue(p.typ, p.global.Layout, f.Load(f.pointer(p)), make([]uint32, 0, 8))
	}
	p = f.reached(p)
	parts := make([]spirv.ID, p.typ.Count)
	for i := range parts {
		parts[i] = f.load(f.part(p, i))
	}
	return f.construct(p.typ, parts...)
}

// asValue returns a part, of type t, of a composite that was loaded with the given layout.
func (f *function) asValue(t *types.Type, layout types.Layout, whole spirv.ID, path []uint32) spirv.ID {
	f.spend()
	if len(path) > 0 && f.isValueType(t, layout) {
		return f.Extract(f.typeOf(t), whole, path...)
	}
	parts := make([]spirv.ID, t.Count)
	for i := range parts {
		parts[i] = f.asValue(t.At(i), layout, whole, append(path, uint32(i)))
	}
	return f.construct(t, parts...)
}

func (f *function) store(p place, value spirv.ID) {
	f.spend()
	switch {
	case p.picks != nil:
		picks := p.picks
		p.picks = nil
		for i, pick := range picks {
			f.store(f.part(p, int(pick)), f.extract(p.typ.Elem, value, i))
		}
	case f.isWhole(p) && p.words:
		f.storeScalar(p, value)
	case f.isWhole(p) && !p.mayPad():
		f.Store(f.pointer(p), value)
	case needsLoop(p.typ):
		f.copyElements(p, f.temporary(p.typ, value))
	default:
		p = f.reached(p)
		for i := range p.typ.Count {
			f.store(f.part(p, i), f.extract(p.typ.At(i), value, i))
		}
	}
}

func (f *function) copyElements(to, from place) {
	u, at := types.Uint, f.position
	counter := f.temporary(u, f.uint(0)).root
	f.Loop(func() spirv.ID {
		return f.Op(spirv.OpULessThan, f.b.Bool(), f.Load(counter), f.count(to.typ))
	}, func(_, _ spirv.ID) {
		i := f.Load(counter)
		f.at(at)
		f.store(f.element(to, i, u), f.load(f.element(from, i, u)))
	}, func() {
		f.Store(counter, f.apply(op.Add, u, f.Load(counter), f.uint(1)))
	})
	f.at(at)
}

func (f *function) arrayLength(p place) spirv.ID {
	if p.words {
		return f.apply(op.Divide, types.Uint, p.limit, f.uint(types.Std430.Stride(p.typ)))
	}
	member := 0
	if t := p.global.Type; t.Kind == types.KindStruct {
		member = t.Count - 1
	}
	return f.Emit(spirv.OpArrayLength, f.typeOf(types.Uint), uint32(p.root), uint32(member))
}
