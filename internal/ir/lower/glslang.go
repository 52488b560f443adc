package lower

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// glslangGenerator is glslang's number in Khronos's registry of generators.
const glslangGenerator = 8

// Under the Vulkan memory model, "coherent" is spelt out on each load and store.
// glslang forgets it on some stores: of x++, of a struct copied member by member,
// and of a built-in function's out parameter. That makes a racy module of a correct
// shader, so unless it is strict the checker goes by what the source said.

// mendsCoherence reports whether that applies.
func (l *lowerer) mendsCoherence() bool {
	return l.options.Check && !l.options.Strict && l.ix.MemoryModel == spirv.MemoryModelVulkan && l.ix.Module.Generator>>16 == glslangGenerator
}

// blockMember is the least thing that GLSL can declare coherent. The block is
// known by its variable, or by its pointer type if it has only an address.
type blockMember struct {
	block spirv.ID
	index uint64
}

func (l *lowerer) blockMemberOf(pointer spirv.ID) (blockMember, bool) {
	chain := l.ix.Def(pointer)
	if chain.Op != spirv.OpAccessChain {
		return blockMember{}, false
	}
	base, at := l.ix.Def(chain.ID(0)), 1
	m := blockMember{block: base.Type}
	if base.Op == spirv.OpVariable {
		if m.block = base.Result; l.Types.Pointee(l.typeOf(base.Type)).Kind == types.Array {
			at++ // past the descriptor
		}
	}
	if at >= len(chain.Operands) || base.Op == spirv.OpAccessChain {
		return blockMember{}, false
	}
	var known bool
	m.index, known = l.scalarConstant(chain.ID(at))
	return m, known
}

// asDeclared returns p, the value of id, with the memory operands that a load or
// a store of the same block member has.
func (l *lowerer) asDeclared(p *pointer, id spirv.ID) *pointer {
	if !l.mendsCoherence() || p.home != inMemory || p.access.Space != ir.Buffer {
		return p
	}
	if l.qualified == nil {
		l.findQualified()
	}
	for def := l.ix.Def(id); def.Op == spirv.OpAccessChain && l.ix.Def(def.ID(0)).Op == spirv.OpAccessChain; def = l.ix.Def(id) {
		id = def.ID(0)
	}
	if m, ok := l.blockMemberOf(id); ok && l.qualified[m] != nil {
		at, own := memoryOperands(l.qualified[m])
		declared, _ := l.qualify(p, l.qualified[m], at, own)
		declared.trace = p.trace // an alignment is that access's own
		return declared
	}
	return p
}

func (l *lowerer) findQualified() {
	l.qualified = map[blockMember]*spirv.Instruction{}
	for i := range l.ix.Module.Instructions {
		in := &l.ix.Module.Instructions[i]
		if in.Op != spirv.OpLoad && in.Op != spirv.OpStore {
			continue
		}
		if at, _ := memoryOperands(in); at < len(in.Operands) && spirv.MemoryAccess(in.Operands[at])&spirv.MemoryAccessNonPrivatePointer != 0 {
			if m, ok := l.blockMemberOf(in.ID(0)); ok {
				l.qualified[m] = in
			}
		}
	}
}

// memoryOperands returns where those of a load or a store start, and the one that makes it coherent.
func memoryOperands(in *spirv.Instruction) (at int, own spirv.MemoryAccess) {
	if in.Op == spirv.OpLoad {
		return 1, spirv.MemoryAccessMakePointerVisible
	}
	return 2, spirv.MemoryAccessMakePointerAvailable
}
