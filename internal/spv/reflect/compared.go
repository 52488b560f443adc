package reflect

import "github.com/lockstep/lockstep/spirv"

// findCompared returns the ids that flow into the sampled image of a depth
// comparison, variables among them. Vulkan goes by such use, and ignores the
// Depth operand of an image's type.
func (r *reflector) findCompared() map[spirv.ID]bool {
	var queue []spirv.ID
	for i := range r.Module.Instructions {
		switch inst := &r.Module.Instructions[i]; inst.Op {
		case spirv.OpImageSampleDrefExplicitLod, spirv.OpImageSampleProjDrefExplicitLod, spirv.OpImageDrefGather,
			spirv.OpImageSampleDrefImplicitLod, spirv.OpImageSampleProjDrefImplicitLod,
			spirv.OpImageSparseSampleDrefExplicitLod, spirv.OpImageSparseSampleDrefImplicitLod, spirv.OpImageSparseDrefGather:
			queue = append(queue, inst.ID(0))
		}
	}
	if queue == nil {
		return nil
	}
	sources, compared := r.findSources(), map[spirv.ID]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !compared[id] {
			compared[id] = true
			queue = append(queue, sources[id]...)
		}
	}
	return compared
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
