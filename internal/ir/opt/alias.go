package opt

import "github.com/lockstep/lockstep/internal/ir"

// Accesses in different classes never overlap.
const (
	bufferClass    = iota
	invariantClass // forgotten at barriers, where a reload is cheaper than saving each lane
	constantClass  // invariant and at a constant address, so never forgotten
	regionClasses  // Workgroup and Private regions share the rest
	numClasses     = 64

	synchronising uint64 = (1<<numClasses - 1) &^ (1 << constantClass)
)

// A base is an address without its displacement.
type base struct {
	region, index, offset ir.Value
	stride                uint32
}

// class returns that of an access, unless it could be in several.
func (e *editor) class(in *ir.Instr) (int, bool) {
	if in.Access.Space != ir.Buffer {
		id, ok := e.F.Constant(in.Args[ir.ArgRegion])
		return regionClass(id), ok
	}
	if in.Op != ir.OpLoad || in.Access.Flags&ir.Invariant == 0 {
		return bufferClass, true
	}
	if _, ok := e.F.ConstantAddress(in); ok {
		return constantClass, true
	}
	return invariantClass, true
}

func regionClass(id uint64) int { return regionClasses + int(id%(numClasses-regionClasses)) }

// writes returns the set of classes that may hold other values after in.
func (e *editor) writes(in *ir.Instr) uint64 {
	switch {
	case in.Op == ir.OpReset:
		return 1 << regionClass(in.Imm)
	case in.Access == nil, in.Access.Flags&ir.Shadow != 0, in.Op == ir.OpLoad && !in.Access.Observed():
		return 0
	case in.Op == ir.OpStore && !in.Access.Observed():
		if class, ok := e.class(in); ok {
			return 1 << class
		}
	case in.Op.IsAccess() && in.Access.Flags&(ir.Atomic|ir.Volatile) == 0:
		// A coherent access orders nothing, but shaders poll with them and then read buffers.
		return 1 << bufferClass
	}
	return synchronising
}

// summarise returns what body writes, and leaves the same in the Imm of each construct.
func (e *editor) summarise(body []*ir.Instr) (classes uint64) {
	for _, in := range body {
		if in.Op.IsConstruct() {
			in.Imm = e.summarise(in.Body) | e.summarise(in.Else)
			classes |= in.Imm
		}
		classes |= e.writes(in)
	}
	return classes
}

// plainWords reports whether in is plain, and of whole words.
func (e *editor) plainWords(in *ir.Instr) bool {
	return e.plain(in) && in.Access.Size == 4 && in.Access.Disp%4 == 0
}

// plain reports whether in is a load or store, in one class, that passes may move or remove.
func (e *editor) plain(in *ir.Instr) bool {
	if !in.Op.IsAccess() || in.Access.Observed() || in.Access.Disp > ir.MaxRegionSize {
		return false
	}
	class, ok := e.class(in)
	return ok && (e.target != Checker || class == invariantClass || class == constantClass)
}

func baseOf(in *ir.Instr) base {
	return base{in.Args[ir.ArgRegion], in.Args[ir.ArgIndex], in.Args[ir.ArgOffset], in.Access.Stride}
}
