package lower

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// load returns the object that p points to.
func (l *lowerer) load(p *pointer) value {
	t := p.shape.Type
	switch {
	case t.IsOpaque():
		return l.loadDescriptor(p)
	case p.home == inDescriptors:
		l.refuse("loading a whole array of buffers")
	case p.home == inVariables:
		if mirror := l.mirrorOf(p); mirror != nil {
			l.loadParts(mirror)
		}
		return l.mapParts(t, func(i int) ir.Value { return l.get(p.first + ir.Var(i)) })
	case isBig(t):
		copied := l.temporary(t, l.place)
		l.copyMemory(copied, p)
		return value{typ: t, big: &aggregate{memory: copied}}
	}
	return value{typ: t, parts: l.through(p, l.loadParts)}
}

// store writes v through p.
func (l *lowerer) store(p *pointer, v value) {
	switch {
	case p.home == inTable: // it holds v already
	case p.home == inDescriptors:
		l.refuse("storing a whole array of buffers")
	case p.home == inVariables:
		for i, x := range l.partsOf(v) {
			l.set(p.first+ir.Var(i), x)
		}
		if mirror := l.mirrorOf(p); mirror != nil {
			l.storeMirror(mirror, l.partsOf(v))
		}
	case !isBig(v.typ):
		parts := l.partsOf(v)
		l.through(p, func(p *pointer) []ir.Value {
			l.storeParts(p, parts)
			return nil
		})
	case v.big != nil && v.big.memory != nil:
		l.copyMemory(p, v.big.memory)
	case v.big != nil && v.big.patch != nil:
		p, _ = l.follow(p)
		l.storePatched(p, v)
	default:
		p, _ = l.follow(p)
		if v.typ.Kind == types.Array && (v.big == nil || v.big.each != nil) {
			l.repeat(v.typ.Len, func(i ir.Value) { l.store(l.element(p, i), l.child(v, 0)) })
			return
		}
		for i := range v.typ.Children() {
			l.store(l.at(p, i), l.child(v, i))
		}
	}
}

// storePatched stores the value under all of v's patches, and then the latest patch of each child.
func (l *lowerer) storePatched(p *pointer, v value) {
	var latest []*patch
	for ; v.big != nil && v.big.patch != nil; v = v.big.patch.base {
		if q := v.big.patch; !slices.ContainsFunc(latest, func(later *patch) bool { return later.at == q.at }) {
			latest = append(latest, q)
		}
	}
	l.store(p, v)
	for _, q := range latest {
		l.store(l.at(p, q.at), q.child)
	}
}

func (l *lowerer) copyMemory(to, from *pointer) {
	t := from.shape.Type
	if !isBig(t) {
		l.store(to, l.load(from))
		return
	}
	to, _ = l.follow(to)
	from, _ = l.follow(from)
	if t.Kind == types.Array {
		l.repeat(t.Len, func(i ir.Value) { l.copyMemory(l.element(to, i), l.element(from, i)) })
		return
	}
	for i := range t.Members {
		l.copyMemory(l.at(to, i), l.at(from, i))
	}
}

// repeat emits a loop that runs body for each i from zero to n-1, where n is not zero.
func (l *lowerer) repeat(n int, body func(i ir.Value)) {
	l.repeatUpTo(l.b.U32(uint32(min(n, vast))), body)
}

func (l *lowerer) repeatUpTo(n ir.Value, body func(i ir.Value)) {
	b, counter := l.b, l.f.NewVar(ir.B32)
	l.nest()
	b.Set(counter, b.U32(0))
	b.Loop(func(loop *ir.Instr) {
		i := b.Get(counter)
		body(i)
		next := l.with(ir.OpAdd, i, 1)
		b.Set(counter, next)
		b.If(b.Op(ir.OpULt, next, n), nil, func() { b.Exit(loop) })
	})
	l.depth--
}

// cell is the place of one part of a value.
type cell struct {
	disp  uint64
	held  ir.Type
	size  uint8
	flags ir.Flags
	room  uint8 // that its run needs, to take the vector that it starts as a whole
}

// appendCells lists the places of the parts of an object of shape s, in order.
func appendCells(cells []cell, s *shape, disp uint64, flags ir.Flags) []cell {
	switch t := s.Type; {
	case t.Scalars == 0:
	case t.Kind == types.Pointer && !t.IsAddress():
		for i, held := range logicalParts {
			cells = append(cells, cell{disp: disp + 4*uint64(i), held: held, size: 4, flags: flags})
		}
	case t.Kind <= types.Pointer:
		cells = append(cells, cell{disp: disp, held: held(t), size: uint8(s.Size), flags: flags})
	default:
		first := len(cells)
		for i := range t.Children() {
			f := s.Child(i)
			cells = appendCells(cells, f.Layout, min(disp+f.Offset, vast), flags|childFlags(t, i))
		}
		if t.Kind == types.Vector {
			cells[first].room = uint8(min(t.Len, 4))
		}
	}
	return cells
}

// eachRun calls move for each run of consecutive elements of p's object, with
// the index of its first element. In words, a 64-bit scalar is two elements.
func (l *lowerer) eachRun(p *pointer, cells []cell, move func(a ir.Access, first, n int)) {
	const longest = 4
	if p.inWords() {
		cells = splitCells(cells)
	}
	for first, n := 0, 0; first < len(cells); first += n {
		c := cells[first]
		for n = 1; first+n < len(cells) && n < longest; n++ {
			next := cells[first+n]
			if next.size != c.size || next.flags != c.flags || next.disp != c.disp+uint64(n)*uint64(c.size) || n+int(next.room) > longest {
				break
			}
		}
		move(l.accessAt(p, c), first, n)
		l.spend(n)
	}
}

func (p *pointer) inWords() bool { return p.home == inWords || p.home == inTable }

func splitCells(cells []cell) []cell {
	words := make([]cell, 0, 2*len(cells))
	for _, c := range cells {
		if c.size == 8 {
			c.size, c.room = 4, min(2*max(c.room, 1), 4)
			words = append(words, c)
			c.disp, c.room = c.disp+4, 0
		}
		words = append(words, c)
	}
	return words
}

func (l *lowerer) accessAt(p *pointer, c cell) ir.Access {
	a := p.access
	a.Size, a.Stride, a.Disp = c.size, p.stride, uint32(c.disp)
	switch {
	case p.inWords():
		a.Flags &= ir.Invariant | ir.Discardable
	case a.Space == ir.Workgroup && !l.options.Check:
		// One thread runs a workgroup, and the flag would only hold the optimiser back.
		a.Flags = (a.Flags | c.flags) &^ ir.Coherent
	default:
		a.Flags |= c.flags
	}
	return a
}

func (l *lowerer) loadParts(p *pointer) []ir.Value {
	cells := appendCells(make([]cell, 0, 4), p.shape, p.disp, 0)
	elements := make([]ir.Value, 0, len(cells))
	l.eachRun(p, cells, func(a ir.Access, _, n int) { elements = append(elements, l.b.Load(a, p.Address, n)...) })
	parts := elements[:0]
	for _, c := range cells {
		x := elements[0]
		switch elements = elements[1:]; {
		case c.held == ir.Bool:
			x = l.with(ir.OpNe, x, 0)
		case c.held == ir.B64 && p.inWords():
			x, elements = l.b.Op(ir.OpPack, x, elements[0]), elements[1:]
		}
		parts = append(parts, x)
	}
	return parts
}

func (l *lowerer) storeParts(p *pointer, parts []ir.Value) {
	cells := appendCells(make([]cell, 0, 4), p.shape, p.disp, 0)
	elements := l.appendElements(make([]ir.Value, 0, 4), parts, p.inWords())
	l.eachRun(p, cells, func(a ir.Access, first, n int) { l.b.Store(a, p.Address, elements[first:first+n]...) })
}

// appendElements appends parts as memory holds them.
func (l *lowerer) appendElements(elements, parts []ir.Value, words bool) []ir.Value {
	for _, x := range parts {
		switch t := l.f.Type(x); {
		case t == ir.Bool:
			elements = append(elements, l.boolBit(x))
		case t == ir.B64 && words:
			elements = append(elements, l.b.Op(ir.OpLow, x), l.b.Op(ir.OpHigh, x))
		default:
			elements = append(elements, x)
		}
	}
	return elements
}

// classAccess returns how an undecorated variable is accessed. Before the
// Vulkan memory model no access is private, and workgroup memory is coherent.
func (l *lowerer) classAccess(space ir.Space, class ir.Classes) ir.Access {
	a := ir.Access{Space: space, Class: class, Scope: ir.ScopeDevice}
	if l.ix.MemoryModel != spirv.MemoryModelVulkan || space == ir.Workgroup && l.mendsCoherence() {
		if a.Flags = ir.NonPrivate; space == ir.Workgroup {
			a.Flags, a.Scope = ir.NonPrivate|ir.Coherent, ir.ScopeWorkgroup
		}
	}
	return a
}

// accessFlags returns the flags that decorations give, which only the GLSL450 memory model has.
func accessFlags(decorations []spirv.Decorated) (flags ir.Flags) {
	for _, d := range decorations {
		switch d.Kind {
		case spirv.DecorationCoherent:
			flags |= ir.Coherent
		case spirv.DecorationVolatile:
			flags |= ir.Volatile | ir.Coherent
		}
	}
	return flags
}

// qualify applies the memory operands from word at of in to p, and returns
// where they end. Of MakePointerAvailable and MakePointerVisible, only own
// concerns this pointer.
func (l *lowerer) qualify(p *pointer, in *spirv.Instruction, at int, own spirv.MemoryAccess) (q *pointer, next int) {
	if at >= len(in.Operands) {
		return p, at
	}
	qualified, mask := *p, spirv.MemoryAccess(in.Operands[at])
	a := &qualified.access
	for at++; mask != 0; mask &= mask - 1 {
		switch bit := mask & -mask; bit {
		case spirv.MemoryAccessVolatile:
			a.Flags |= ir.Volatile
		case spirv.MemoryAccessAligned:
			if p.trace != nil {
				aligned := *p.trace
				aligned.align, qualified.trace = in.Operands[at], &aligned
			}
			at++
		case spirv.MemoryAccessNontemporal:
		case spirv.MemoryAccessMakePointerAvailable, spirv.MemoryAccessMakePointerVisible:
			if bit == own {
				a.Flags, a.Scope = a.Flags|ir.Coherent, l.scope(in, at)
			}
			at++
		case spirv.MemoryAccessNonPrivatePointer:
			a.Flags |= ir.NonPrivate
		default:
			l.refuse("the memory operand %v", bit)
		}
	}
	return &qualified, at
}

func (l *lowerer) loadInstruction(t *typ, in *spirv.Instruction) value {
	p, _ := l.qualify(l.pointerTo(t, in, 0), in, 1, spirv.MemoryAccessMakePointerVisible)
	if l.discardable[in.Result] {
		return l.retype(t, l.loadDiscardable(p))
	}
	return l.retype(t, l.load(p))
}

func (l *lowerer) storeInstruction(in *spirv.Instruction) {
	p, _ := l.qualify(l.pointerTo(l.Types.OfValue(in.ID(1)), in, 0), in, 2, spirv.MemoryAccessMakePointerAvailable)
	l.store(p, l.retype(p.shape.Type, l.operand(in, 1)))
}

func (l *lowerer) copyInstruction(in *spirv.Instruction) {
	to, from, first := l.pointerOperand(in, 0), l.pointerOperand(in, 1), 2
	switch {
	case in.Op == spirv.OpCopyMemorySized:
		first++
	case l.operand(in, 0).typ.IsUntyped():
		to = l.reinterpret(to, from.shape.Type)
	case l.operand(in, 1).typ.IsUntyped():
		from = l.reinterpret(from, to.shape.Type)
	}
	to, next := l.qualify(to, in, first, spirv.MemoryAccessMakePointerAvailable)
	if next == len(in.Operands) {
		next = first // one set of operands serves for both
	}
	if from, _ = l.qualify(from, in, next, spirv.MemoryAccessMakePointerVisible); in.Op == spirv.OpCopyMemorySized {
		l.copySized(to, from, l.operand(in, 2))
	} else {
		l.copyMemory(to, from)
	}
}
