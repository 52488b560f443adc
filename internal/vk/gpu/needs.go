package gpu

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/spv/features"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/spirv"
)

// needs collects what a module asks of a device, by the appendix "Vulkan
// Environment for SPIR-V" of the specification.
type needs struct {
	*physical
	enabled   map[string]bool
	subgroups bool  // the module has subgroup operations or built-ins
	err       error // the first thing that the device lacks
}

// need enables one of names, for the sake of why, unless one is enabled already.
func (n *needs) need(why string, names ...string) {
	if slices.ContainsFunc(names, func(name string) bool { return n.enabled[name] }) || n.want(names...) {
		return
	}
	n.err = cmp.Or(n.err, n.lacks("%s, which the shader needs for %s", strings.Join(names, " or "), why))
}

// want enables the first of names that the device has, if any.
func (n *needs) want(names ...string) bool {
	i := slices.IndexFunc(names, func(name string) bool { return n.has[name] })
	if i >= 0 {
		n.enabled[names[i]] = true
	}
	return i >= 0
}

// features returns all that is enabled, as a key for logical devices.
func (n *needs) features() string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(n.enabled)), func(name string) bool {
		return strings.HasPrefix(name, "VK_VERSION_") || strings.HasPrefix(name, "VK_SUBGROUP_")
	})
	return strings.Join(names, " ")
}

// portabilitySubset is the extension of a device that lacks some of what Vulkan takes for granted.
const portabilitySubset = "VK_KHR_portability_subset"

// allows reports whether the device has one of the features of portabilitySubset.
func (p *physical) allows(feature string) bool { return !p.has[portabilitySubset] || p.has[feature] }

// newNeeds returns what every logical device is given.
func (p *physical) newNeeds() *needs {
	n := &needs{physical: p, enabled: map[string]bool{}}
	if n.want(portabilitySubset) {
		i := slices.IndexFunc(featureStructs, func(s vk.FeatureStruct) bool { return slices.Contains(s.Providers, portabilitySubset) })
		for _, name := range featureStructs[i].Features {
			n.want(name)
		}
	}
	n.want("nullDescriptor")
	n.want("robustBufferAccess")
	n.want("robustBufferAccess2")
	n.want("robustImageAccess2", "robustImageAccess")
	return n
}

func (p *physical) needsOf(x *spirv.Index, uses *lockstep.Interface) *needs {
	n := p.newNeeds()
	if x.Module.Version >= spirv.Version1_6 {
		n.need("SPIR-V 1.6", "VK_VERSION_1_3")
	}
	for _, need := range features.Of(x) {
		if len(need.AnyOf) == 0 {
			n.err = cmp.Or(n.err, n.lacks("%s, which Vulkan does not have", need.Why))
		}
		n.need(need.Why, need.AnyOf...)
	}
	for _, name := range slices.Concat(features.NarrowStorage(x), validate.LayoutFeatures(x.Module)) {
		n.want(name)
	}
	n.subgroups = n.enabled["VK_SUBGROUP_FEATURE_BASIC_BIT"] || n.enabled["VK_EXT_shader_subgroup_ballot"] || n.enabled["VK_EXT_shader_subgroup_vote"] ||
		n.enabled["cooperativeMatrix"]
	for i := range uses.Resources {
		n.resource(&uses.Resources[i])
	}
	n.texelOffsets(x)
	if n.enabled["vulkanMemoryModel"] {
		n.want("vulkanMemoryModelAvailabilityVisibilityChains")
	}
	return n
}

func (n *needs) resource(r *lockstep.Resource) {
	if r.Kind.HasSampler() {
		n.want("samplerMirrorClampToEdge")
	}
	if r.Image.Multisampled {
		n.need("filling "+r.String(), "shaderStorageImageMultisample")
	}
	if r.Image.Dim == lockstep.DimCube && r.Image.Arrayed {
		n.need(r.String(), "imageCubeArray")
	}
}

// texelOffsets compares the constant offsets of image instructions with the device's range.
func (n *needs) texelOffsets(x *spirv.Index) {
	for i := range x.Module.Instructions {
		in, l := &x.Module.Instructions[i], &n.limits
		least, most, name, mask := l.MinTexelOffset, l.MaxTexelOffset, "TexelOffset", 2
		switch in.Op {
		case spirv.OpImageSampleExplicitLod, spirv.OpImageSampleProjExplicitLod, spirv.OpImageFetch:
		case spirv.OpImageSampleDrefExplicitLod, spirv.OpImageSampleProjDrefExplicitLod:
			mask++
		case spirv.OpImageGather, spirv.OpImageDrefGather:
			least, most, name, mask = l.MinTexelGatherOffset, l.MaxTexelGatherOffset, "TexelGatherOffset", 3
		default:
			continue
		}
		if len(in.Operands) <= mask {
			continue
		}
		operands := spirv.ImageOperands(in.Operands[mask])
		if operands&(spirv.ImageOperandsConstOffset|spirv.ImageOperandsConstOffsets) == 0 {
			continue
		}
		// Of the operands that come first, only a gradient takes two words.
		before := bits.OnesCount32(uint32(operands&(spirv.ImageOperandsConstOffset-1))) + bits.OnesCount32(uint32(operands&spirv.ImageOperandsGrad))
		for queue := []*spirv.Instruction{x.Def(in.ID(mask + 1 + before))}; len(queue) > 0; queue = queue[1:] {
			switch c := queue[0]; {
			case c.Op == spirv.OpConstantComposite:
				for k := range c.Operands {
					queue = append(queue, x.Def(c.ID(k)))
				}
			case c.Op == spirv.OpConstant && (int32(c.Operands[0]) < least || int32(c.Operands[0]) > int32(most)):
				n.err = cmp.Or[error](n.err, diag.Errorf(diag.Limit, x.Position(i), "the shader has a texel offset of %d, and %s allows from %d to %d (min%s, max%[5]s)",
					int32(c.Operands[0]), n.Name, least, most, name))
			}
		}
	}
}

// checkLimits compares what is fixed at compilation with the device's limits.
func (p *physical) checkLimits(uses *lockstep.Interface) error {
	size := uses.WorkgroupSize
	err := cmp.Or(
		p.exceeds(uses.WorkgroupMemory, "bytes of workgroup memory", p.limits.MaxComputeSharedMemorySize, "maxComputeSharedMemorySize"),
		p.exceeds(int(size[0])*int(size[1])*int(size[2]), "invocations in a workgroup", p.limits.MaxComputeWorkGroupInvocations, "maxComputeWorkGroupInvocations"),
	)
	for axis, n := range size {
		err = cmp.Or(err, p.exceeds(int(n), "invocations along "+"xyz"[axis:axis+1], p.MaxWorkgroupSize[axis], "maxComputeWorkGroupSize"))
	}
	for _, r := range uses.Resources {
		err = cmp.Or(err, p.exceeds(int(r.Set)+1, "descriptor sets", p.limits.MaxBoundDescriptorSets, "maxBoundDescriptorSets"))
	}
	if uses.Push != nil {
		err = cmp.Or(err, p.exceeds(uses.Push.Type.Size, "bytes of push constants", p.limits.MaxPushConstantsSize, "maxPushConstantsSize"))
	}
	return err
}
