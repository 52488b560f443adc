package reflect

import (
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// GridAxes reports the axes along which an entry point can tell workgroups apart:
// those of which it reads WorkgroupId or GlobalInvocationId. Along any other, more
// workgroups would only repeat the same work.
//
// It follows the ids as whole vectors, through variables, calls and arithmetic,
// without regard to control flow. Where it loses track, it assumes every axis.
func GridAxes(ix *spirv.Index, entry string) [3]bool {
	g := gridUse{ix: ix, carries: map[spirv.ID]bool{}, users: map[spirv.ID][]*spirv.Instruction{}}
	for i := range ix.Module.Instructions {
		if inst := &ix.Module.Instructions[i]; inst.Type != 0 || usesWithoutResult(inst.Op) {
			for _, id := range inst.IDs(ix) {
				g.users[id] = append(g.users[id], inst)
			}
		}
	}
	for _, e := range ix.EntryPoints {
		for _, id := range e.Interface {
			builtIn, _ := ix.Decoration(id, spirv.DecorationBuiltIn)
			if b := spirv.BuiltIn(builtIn); e.Name == entry && (b == spirv.BuiltInWorkgroupId || b == spirv.BuiltInGlobalInvocationId) {
				g.follow(id)
			}
		}
	}
	for len(g.pending) > 0 {
		id := g.pending[0]
		g.pending = g.pending[1:]
		for _, inst := range g.users[id] {
			g.use(inst, id)
		}
	}
	return g.axes
}

func usesWithoutResult(op spirv.Op) bool {
	return op == spirv.OpStore || op == spirv.OpCopyMemory || op == spirv.OpImageWrite || op == spirv.OpReturnValue
}

type gridUse struct {
	ix      *spirv.Index
	users   map[spirv.ID][]*spirv.Instruction
	carries map[spirv.ID]bool // vectors of three made from the ids, and pointers to them
	pending []spirv.ID
	axes    [3]bool
}

func (g *gridUse) follow(id spirv.ID) {
	if !g.carries[id] {
		g.carries[id], g.pending = true, append(g.pending, id)
	}
}

func (g *gridUse) read(axis uint64, known bool) {
	if known && axis < 3 {
		g.axes[axis] = true
	} else {
		g.axes = [3]bool{true, true, true}
	}
}

func (g *gridUse) use(inst *spirv.Instruction, id spirv.ID) {
	switch op := inst.Op; {
	case (op == spirv.OpAccessChain || op == spirv.OpInBoundsAccessChain) && len(inst.Operands) == 2:
		g.read(g.ix.Constant(inst.ID(1)))
	case op == spirv.OpCompositeExtract:
		g.read(uint64(inst.Operands[1]), true)
	case op == spirv.OpVectorShuffle:
		for _, component := range inst.Operands[2:] {
			g.read(uint64(component), inst.ID(0) == id)
		}
	case op == spirv.OpStore && g.isLocal(inst.ID(0)):
		g.follow(inst.ID(0))
	case op == spirv.OpFunctionCall:
		for i, argument := range inst.Operands[1:] {
			if spirv.ID(argument) == id {
				g.follow(g.ix.Function(inst.ID(0)).Parameters[i].Result)
			}
		}
	case slices.Contains(componentwise, op):
		g.follow(inst.Result)
	default:
		g.read(0, false)
	}
}

var componentwise = []spirv.Op{
	spirv.OpLoad, spirv.OpCopyObject, spirv.OpBitcast, spirv.OpUConvert, spirv.OpSConvert, spirv.OpConvertUToF,
	spirv.OpConvertSToF, spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpPhi,
}

func (g *gridUse) isLocal(pointer spirv.ID) bool {
	v := g.ix.Def(pointer)
	if v.Op != spirv.OpVariable {
		return false
	}
	class := spirv.StorageClass(v.Operands[0])
	return class == spirv.StorageClassFunction || class == spirv.StorageClassPrivate
}
