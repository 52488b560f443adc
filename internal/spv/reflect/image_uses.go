package reflect

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep/spirv"
)

// imageUses is what instructions do with images and samplers, by the ids of their
// variables. Vulkan goes by such use, and ignores the Depth operand of an image's type.
type imageUses struct {
	compared, atomic map[spirv.ID]bool
	// together has the variables that meet in an instruction that may filter.
	together map[spirv.ID][]spirv.ID
}

func (r *reflector) findImageUses() imageUses {
	uses := imageUses{map[spirv.ID]bool{}, map[spirv.ID]bool{}, map[spirv.ID][]spirv.ID{}}
	sources, known := sync.OnceValue(r.findSources), map[spirv.ID][]spirv.ID{}
	var variables func(spirv.ID) []spirv.ID
	variables = func(id spirv.ID) []spirv.ID {
		if _, ok := known[id]; !ok {
			if known[id] = nil; sources()[id] == nil {
				known[id] = []spirv.ID{id}
			}
			for _, from := range sources()[id] {
				known[id] = union(known[id], variables(from))
			}
		}
		return known[id]
	}
	for i := range r.Module.Instructions {
		switch inst := &r.Module.Instructions[i]; inst.Op {
		case spirv.OpImageSampleDrefExplicitLod, spirv.OpImageSampleProjDrefExplicitLod, spirv.OpImageDrefGather,
			spirv.OpImageSampleDrefImplicitLod, spirv.OpImageSampleProjDrefImplicitLod,
			spirv.OpImageSparseSampleDrefExplicitLod, spirv.OpImageSparseSampleDrefImplicitLod, spirv.OpImageSparseDrefGather:
			for _, id := range variables(inst.ID(0)) {
				uses.compared[id] = true
			}
		case spirv.OpImageTexelPointer:
			for _, id := range variables(inst.ID(0)) {
				uses.atomic[id] = true
			}
		case spirv.OpImageSampleExplicitLod, spirv.OpImageSampleProjExplicitLod, spirv.OpImageSparseSampleExplicitLod,
			spirv.OpImageSampleImplicitLod, spirv.OpImageSampleProjImplicitLod, spirv.OpImageSparseSampleImplicitLod:
			// Where a function's parameters stand for several, which meets which is not known.
			if met := variables(inst.ID(0)); len(met) <= 2 {
				for _, id := range met {
					uses.together[id] = union(uses.together[id], met)
				}
			}
		}
	}
	return uses
}

func union(a, b []spirv.ID) []spirv.ID {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// findSources returns, for each id that may stand for an image or a sampler,
// the ids that it gets them from.
func (r *reflector) findSources() map[spirv.ID][]spirv.ID {
	sources := map[spirv.ID][]spirv.ID{}
	for i := range r.Module.Instructions {
		switch inst := &r.Module.Instructions[i]; inst.Op {
		case spirv.OpLoad, spirv.OpCopyObject, spirv.OpImage:
			sources[inst.Result] = append(sources[inst.Result], inst.ID(0))
		case spirv.OpSampledImage:
			sources[inst.Result] = append(sources[inst.Result], inst.ID(0), inst.ID(1))
		case spirv.OpFunctionCall:
			for i, parameter := range r.Function(inst.ID(0)).Parameters {
				sources[parameter.Result] = append(sources[parameter.Result], inst.ID(1+i))
			}
		default:
			if chain, ok := r.types.Chain(inst); ok {
				sources[inst.Result] = append(sources[inst.Result], chain.Base)
			}
		}
	}
	return sources
}
