package lower

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// usage is what must be known of an entry point before any of it is emitted.
// Finding it takes one pass over each function, however often it is called.
type usage struct {
	*Module
	uses   []*use  // by the place of a variable, a parameter or a pointer derived from one
	graphs []graph // by function
	depth  int     // of calls
}

// use says how the code treats a variable or a pointer parameter.
type use struct {
	root    spirv.ID
	dynamic bool // an index into it is not a constant in range
	// Unless it is written, every read finds constant in it, if that is not zero.
	constant spirv.ID
	written  bool
	// from is the block that stores the constant, which is then known only to
	// the rest of that block. It is nil if the store comes before everything.
	from      *spirv.Block
	parameter spirv.ID        // the last that it is passed as
	owner     *spirv.Function // whose first block comes before every use; nil for a parameter
}

func (m *Module) analyze(entry *spirv.EntryPoint) *usage {
	u := &usage{Module: m, uses: make([]*use, len(m.ix.Module.Instructions)), graphs: make([]graph, len(m.ix.Functions))}
	for _, in := range m.ix.Variables {
		if class := spirv.StorageClass(in.Operands[0]); class == spirv.StorageClassPrivate || class == spirv.StorageClassInput {
			u.declare(in, m.ix.Function(entry.Function))
		}
	}
	u.function(entry.Function, entry.Place)
	return u
}

// of returns the use of the variable that id points into, or nil if that is in shared memory.
func (u *usage) of(id spirv.ID) *use { return u.uses[u.ix.Place(id)] }

func (u *usage) declare(in *spirv.Instruction, owner *spirv.Function) {
	v := &use{root: in.Result, owner: owner}
	if u.uses[u.ix.Place(in.Result)] = v; in.Op == spirv.OpVariable && len(in.Operands) > 1 {
		v.constant, v.written = in.ID(1), !u.ix.Def(in.ID(1)).Op.IsConstant()
	}
}

// function returns the graph of a function that is called at place.
func (u *usage) function(id spirv.ID, place int) *graph {
	f, g := u.ix.Function(id), &u.graphs[u.ix.FunctionIndex(id)]
	switch {
	case g.size < 0:
		u.fail(diag.Invalid, place, "the function "+u.nameOf(id)+" calls itself")
	case g.size > 0:
		return g
	case len(f.Blocks) == 0:
		u.fail(diag.Unsupported, place, "the function "+u.nameOf(id)+" is imported: link the module first")
	}
	u.depth++
	u.limitAt(place, uint64(u.depth), limits.KernelNesting, "levels of nesting")
	for _, in := range f.Parameters {
		if u.typeOf(in.Type).Kind == types.Pointer {
			u.declare(in, nil)
		}
	}
	g.size = -1
	size := f.End - f.Start
	for i := range f.Blocks {
		block := &f.Blocks[i]
		for k := range block.Body {
			size += u.instruction(f, block, block.Start+k)
			u.limitAt(block.Start+k, uint64(size), limits.InlinedInstructions, "instructions once its calls are inlined")
		}
	}
	u.depth--
	*g = newGraph(u.ix, f)
	g.size = size
	return g
}

// instruction notes the uses of the instruction at place, and returns the size of what it calls.
func (u *usage) instruction(f *spirv.Function, block *spirv.Block, place int) (called int) {
	switch in := &u.ix.Module.Instructions[place]; in.Op {
	case spirv.OpVariable:
		u.declare(in, f)
	case spirv.OpCopyObject:
		u.uses[place] = u.of(in.ID(0))
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpPtrAccessChain:
		if v := u.of(in.ID(0)); v != nil {
			u.uses[place], v.dynamic = v, v.dynamic || !u.isStatic(in)
		}
	case spirv.OpLoad:
		u.of(in.ID(0)).read(block)
	case spirv.OpStore:
		u.store(f, block, in)
	case spirv.OpCopyMemory:
		u.of(in.ID(1)).read(block)
		u.of(in.ID(0)).write()
	case spirv.OpExtInst:
		if set, op := u.ix.ExtInst(in); set == spirv.SetGLSL && (spirv.GLSLOp(op) == spirv.GLSLModf || spirv.GLSLOp(op) == spirv.GLSLFrexp) {
			u.of(in.ID(3)).write()
		}
	case spirv.OpReturnValue:
		if v := u.of(in.ID(0)); v != nil { // the caller's uses are not followed
			v.dynamic, v.written = true, true
		}
	case spirv.OpFunctionCall:
		return u.call(block, in, place)
	}
	return 0
}

// isStatic reports whether each index of an access chain is a constant in range.
func (u *usage) isStatic(in *spirv.Instruction) bool {
	if in.Op == spirv.OpPtrAccessChain {
		return false
	}
	t := u.Types.Pointee(u.typeOf(u.ix.TypeOf(in.ID(0))))
	for _, id := range in.Operands[1:] {
		i, ok := u.scalarConstant(spirv.ID(id))
		if !ok || i >= uint64(t.Children()) || i >= u.typeOf(u.ix.TypeOf(spirv.ID(id))).SignBit() {
			return false
		}
		t, _ = t.Child(int(i))
	}
	return true
}

func (u *usage) store(f *spirv.Function, block *spirv.Block, in *spirv.Instruction) {
	switch v := u.of(in.ID(0)); {
	case v == nil:
	case v.root != in.ID(0) || v.owner == nil || !u.ix.Def(in.ID(1)).Op.IsConstant():
		v.written = true
	case v.constant == 0:
		if v.constant = in.ID(1); v.owner != f || block != &f.Blocks[0] {
			v.from = block
		}
	case v.constant != in.ID(1):
		v.written = true
	}
}

// read counts as a write where it may find the variable unset, which a table never is.
func (v *use) read(block *spirv.Block) {
	if v != nil && v.owner != nil && (v.constant == 0 || v.from != nil && v.from != block) {
		v.written = true
	}
}

func (v *use) write() {
	if v != nil {
		v.written = true
	}
}

func (u *usage) call(block *spirv.Block, in *spirv.Instruction, place int) (size int) {
	for _, id := range in.Operands[1:] {
		u.of(spirv.ID(id)).read(block)
	}
	size = u.function(in.ID(0), place).size
	for i, parameter := range u.ix.Function(in.ID(0)).Parameters {
		if v, inner := u.of(in.ID(1+i)), u.of(parameter.Result); v != nil && inner != nil {
			v.dynamic, v.written = v.dynamic || inner.dynamic, v.written || inner.written
			v.parameter = parameter.Result
		}
	}
	return size
}
