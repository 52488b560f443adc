package gpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/spv/reflect"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/spirv"
)

// needs collects what a module asks of a device, by the appendix "Vulkan
// Environment for SPIR-V" of the specification.
type needs struct {
	*physical
	x         *spirv.Index
	enabled   map[string]bool
	narrow    map[spirv.ID]uint32 // for each type, the widths below 32 of its scalars, or-ed
	subgroups bool                // the module has subgroup operations or built-ins
	err       error               // the first thing that the device lacks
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

func (p *physical) needsOf(x *spirv.Index, uses *lockstep.Interface) *needs {
	n := &needs{physical: p, x: x, enabled: map[string]bool{}, narrow: map[spirv.ID]uint32{}}
	n.want("VK_KHR_portability_subset")
	n.want("robustBufferAccess")
	n.want("robustBufferAccess2")
	n.want("robustImageAccess2", "robustImageAccess")
	if x.Module.Version >= spirv.Version1_6 {
		n.need("SPIR-V 1.6", "VK_VERSION_1_3")
	}
	// Instructions come first: they tell which of a capability's features is meant.
	for _, need := range reflect.Needs(x) {
		n.need(need.Why, need.Feature)
	}
	for i := range x.Module.Instructions {
		n.narrowStorage(&x.Module.Instructions[i])
	}
	for _, c := range x.Capabilities {
		n.capability(c)
	}
	for _, name := range x.Extensions {
		n.enabler(name, func(s string) bool { return s == name })
	}
	for i := range uses.Resources {
		n.resource(&uses.Resources[i])
	}
	if uses.Push != nil {
		n.resource(uses.Push)
	}
	if uses.UsesAddresses {
		n.want("scalarBlockLayout")
	}
	if n.enabled["workgroupMemoryExplicitLayout"] {
		n.want("workgroupMemoryExplicitLayoutScalarBlockLayout")
	}
	if n.enabled["vulkanMemoryModel"] {
		n.want("vulkanMemoryModelAvailabilityVisibilityChains")
	}
	return n
}

func (n *needs) enabler(why string, matches func(string) bool) {
	if i := slices.IndexFunc(vk.Enablers[:], func(e vk.Enabler) bool { return matches(e.SPIRV) }); i >= 0 {
		n.need(why, vk.Enablers[i].AnyOf...)
	} else {
		n.err = cmp.Or(n.err, n.lacks("%s, which Vulkan does not have", why))
	}
}

func (n *needs) capability(c spirv.Capability) {
	n.enabler("the capability "+c.String(), func(name string) bool {
		value, ok := spirv.KindCapability.Lookup(name) // a capability may have several names
		return ok && value == uint32(c)
	})
	n.subgroups = n.subgroups || c == spirv.CapabilityGroupNonUniform || c == spirv.CapabilitySubgroupBallotKHR || c == spirv.CapabilitySubgroupVoteKHR
	for _, implied := range spirv.KindCapability.Enumerant(uint32(c)).Capabilities {
		n.capability(implied)
	}
}

// narrowStorage enables the features for 8- and 16-bit values in buffers, which
// a module that has arithmetic of that width often does not declare.
func (n *needs) narrowStorage(t *spirv.Instruction) {
	switch t.Op {
	case spirv.OpTypeInt, spirv.OpTypeFloat:
		n.narrow[t.Result] = t.Operands[0] & (8 | 16)
	case spirv.OpTypeVector, spirv.OpTypeMatrix, spirv.OpTypeArray, spirv.OpTypeRuntimeArray:
		n.narrow[t.Result] = n.narrow[t.ID(0)]
	case spirv.OpTypeStruct:
		for i := range t.Operands {
			n.narrow[t.Result] |= n.narrow[t.ID(i)]
		}
	case spirv.OpTypePointer:
		for _, width := range []uint32{8, 16} {
			if n.narrow[t.ID(1)]&width == 0 {
				continue
			}
			switch spirv.StorageClass(t.Operands[0]) {
			case spirv.StorageClassUniform:
				n.want(fmt.Sprintf("uniformAndStorageBuffer%dBitAccess", width))
			case spirv.StorageClassStorageBuffer, spirv.StorageClassPhysicalStorageBuffer:
				n.want(fmt.Sprintf("storageBuffer%dBitAccess", width))
			case spirv.StorageClassPushConstant:
				n.want(fmt.Sprintf("storagePushConstant%d", width))
			}
		}
	}
}

func (n *needs) resource(r *lockstep.Resource) {
	if r.Kind.HasSampler() {
		n.want("samplerMirrorClampToEdge")
	}
	if r.Image.Multisampled {
		n.need("filling "+r.String(), "shaderStorageImageMultisample")
	}
	if r.Image.Dim == reflect.DimCube && r.Image.Arrayed {
		n.need(r.String(), "imageCubeArray")
	}
	if !r.Kind.IsBlock() {
		return
	}
	if _, standard := alignment(r.Type, 1); !standard {
		n.want("scalarBlockLayout") // it may be only relaxed, which every device allows
	}
	if _, extended := alignment(r.Type, 16); !extended && r.Kind == lockstep.UniformBuffer {
		n.want("uniformBufferStandardLayout")
	}
}

// alignment returns a type's alignment under std430, or under std140 if
// aggregates align to 16, and whether the type's offsets and strides keep to it.
func alignment(t *lockstep.Type, aggregate int) (align int, kept bool) {
	switch t.Kind {
	case reflect.Vector:
		if t.Stride != t.Elem.Size { // a column of a row-major matrix
			return max(4*t.Elem.Size, aggregate), t.Stride%max(4*t.Elem.Size, aggregate) == 0
		}
		return t.Elem.Size * (t.Len + t.Len%2), true
	case reflect.Matrix, reflect.Array:
		align, kept = alignment(t.Elem, aggregate)
		align = max(align, aggregate)
		return align, kept && (t.Stride%align == 0 || t.Kind == reflect.Matrix && t.Elem.Stride != t.Elem.Elem.Size)
	case reflect.Struct:
		align, kept = aggregate, true
		end := 0
		for _, f := range t.Fields {
			a, k := alignment(f.Type, aggregate)
			align, kept = max(align, a), kept && k && f.Offset%a == 0 && f.Offset >= end
			if end = f.Offset + f.Type.Size; f.Type.Kind > reflect.Vector {
				end = roundUp(end, a) // nothing may sit in an aggregate's padding
			}
		}
		return align, kept
	}
	return max(t.Size, 1), true
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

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
