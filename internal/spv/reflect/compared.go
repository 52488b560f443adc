package reflect

import "github.com/lockstep/lockstep/spirv"

// findCompared returns the ids that flow into the sampled image of a depth
// comparison, variables among them. Vulkan goes by such use, and ignores the
// Depth operand of an image's type.
func findCompared(x *spirv.Index) map[spirv.ID]bool {
	var queue []spirv.ID
	for i := range x.Module.Instructions {
		switch inst := &x.Module.Instructions[i]; inst.Op {
		case spirv.OpImageSampleDrefExplicitLod, spirv.OpImageSampleProjDrefExplicitLod, spirv.OpImageDrefGather:
			queue = append(queue, inst.ID(0))
		}
	}
	if queue == nil {
		return nil
	}
	sources, compared := findSources(x), map[spirv.ID]bool{}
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
func findSources(x *spirv.Index) map[spirv.ID][]spirv.ID {
	sources := map[spirv.ID][]spirv.ID{}
	for i := range x.Module.Instructions {
		switch inst := &x.Module.Instructions[i]; inst.Op {
		case spirv.OpLoad, spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpCopyObject, spirv.OpImage:
			sources[inst.Result] = append(sources[inst.Result], inst.ID(0))
		case spirv.OpSampledImage:
			sources[inst.Result] = append(sources[inst.Result], inst.ID(0), inst.ID(1))
		case spirv.OpFunctionCall:
			for i, parameter := range x.Function(inst.ID(0)).Parameters {
				sources[parameter.Result] = append(sources[parameter.Result], inst.ID(1+i))
			}
		}
	}
	return sources
}
