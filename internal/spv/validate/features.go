package validate

import (
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// capabilitySet is a bit for each capability.
type capabilitySet [128]uint64

func (s *capabilitySet) has(c spirv.Capability) bool {
	return int(c/64) < len(s) && s[c/64]>>(c%64)&1 != 0
}

// add adds c and all that it implies.
func (s *capabilitySet) add(c spirv.Capability) {
	if int(c/64) >= len(s) || s.has(c) {
		return
	}
	s[c/64] |= 1 << (c % 64)
	for _, implied := range spirv.KindCapability.Enumerant(uint32(c)).Capabilities {
		s.add(implied)
	}
}

func (v *validator) declareCapabilities() {
	for _, c := range v.x.Capabilities {
		v.capabilities.add(c)
	}
	if v.strict && v.has(spirv.CapabilityShader) {
		v.storageOnly = pick(v.has(spirv.CapabilityInt8), 0, holdsInt8) |
			pick(v.has(spirv.CapabilityInt16), 0, holdsInt16) |
			pick(v.has(spirv.CapabilityFloat16), 0, holdsFloat16)
	}
}

// has reports whether the module has any of the capabilities.
func (v *validator) has(oneOf ...spirv.Capability) bool {
	for _, c := range oneOf {
		if v.capabilities.has(c) {
			return true
		}
	}
	return false
}

// need reports an error unless the module has one of the capabilities.
func (v *validator) need(what string, oneOf ...spirv.Capability) {
	if len(oneOf) > 0 && !v.has(oneOf...) {
		v.errorf("%s needs the capability %s", what, joinNames(oneOf))
	}
}

func (v *validator) has16BitStorage() bool {
	return v.has(spirv.CapabilityStorageBuffer16BitAccess, spirv.CapabilityStoragePushConstant16,
		spirv.CapabilityStorageInputOutput16, spirv.CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR)
}

func (v *validator) checkOpcodeEnabled() {
	if v.op < spirv.OpGroupIAddNonUniformAMD || v.op > spirv.OpGroupSMaxNonUniformAMD || !v.x.HasExtension("SPV_AMD_shader_ballot") {
		v.need("it", v.info.Capabilities...)
	}
	if !v.strict {
		return
	}
	// An instruction that a capability enables is available whenever the capability is.
	if len(v.info.Capabilities) == 0 || v.info.LastVersion != 0 || v.op == spirv.OpTerminateInvocation {
		v.checkAvailable("it", &v.info.Requirements)
	}
	if version, use := v.x.UsageVersion(v.inst); version > v.version() {
		v.errorf("%s needs SPIR-V %v, and the module is %v", use, version, v.version())
	}
}

func (v *validator) checkEnumerantsEnabled(o spirv.Operand) {
	for e := range o.Enumerants() {
		if v.needsNoCapability(o.Kind, e.Value) {
			continue
		}
		if o.Kind != spirv.KindCapability {
			v.need(e.Name, e.Capabilities...)
		}
		if v.strict {
			v.checkAvailable(e.Name, &e.Requirements)
		}
	}
}

// needsNoCapability lists the exceptions that the grammar does not record.
func (v *validator) needsNoCapability(kind spirv.OperandKind, value uint32) bool {
	switch kind {
	case spirv.KindBuiltIn: // they can be declared without being used
		b := spirv.BuiltIn(value)
		return b == spirv.BuiltInPointSize || b == spirv.BuiltInClipDistance || b == spirv.BuiltInCullDistance
	case spirv.KindGroupOperation:
		return spirv.GroupOperation(value) <= spirv.GroupOperationExclusiveScan && v.x.HasExtension("SPV_AMD_shader_ballot")
	}
	return false
}

// checkAvailable checks that the module's version, or an extension, has a feature.
func (v *validator) checkAvailable(what string, r *spirv.Requirements) {
	version := v.version()
	switch {
	case r.LastVersion != 0 && version > r.LastVersion:
		v.errorf("%s was removed after SPIR-V %v, and the module is %v", what, r.LastVersion, version)
	case version >= r.Version || slices.ContainsFunc(r.Extensions, v.x.HasExtension):
	case r.Version != spirv.VersionNone && len(r.Extensions) > 0:
		v.errorf("%s needs SPIR-V %v or the extension %s", what, r.Version, strings.Join(r.Extensions, " or "))
	case r.Version != spirv.VersionNone:
		v.errorf("%s needs SPIR-V %v, and the module is %v", what, r.Version, version)
	case len(r.Extensions) > 0:
		v.errorf("%s needs the extension %s", what, strings.Join(r.Extensions, " or "))
	}
}

func (v *validator) checkCapability() {
	c := spirv.Capability(v.args[0])
	if v.strict && c == spirv.CapabilityCooperativeMatrixKHR && v.has(spirv.CapabilityShader) {
		v.need("CooperativeMatrixKHR in a shader", spirv.CapabilityVulkanMemoryModel)
	}
	if v.vulkan && vulkanVersionOf(c) > v.opts.Target.APIVersion &&
		!slices.ContainsFunc(spirv.KindCapability.Enumerant(uint32(c)).Extensions, v.x.HasExtension) {
		v.errorf("%s does not allow the capability %v, unless an extension brings it", v.opts.Target.Name, c)
	}
}

// vulkanVersionOf returns the first version of Vulkan whose core allows a
// capability, as a Target's APIVersion (Vulkan, appendix "Capabilities").
func vulkanVersionOf(c spirv.Capability) int {
	switch c {
	case spirv.CapabilityMatrix, spirv.CapabilityShader, spirv.CapabilityGeometry, spirv.CapabilityTessellation,
		spirv.CapabilityFloat16, spirv.CapabilityFloat64, spirv.CapabilityInt8, spirv.CapabilityInt16, spirv.CapabilityInt64,
		spirv.CapabilityInt64Atomics, spirv.CapabilityBFloat16TypeKHR, spirv.CapabilityFloat8EXT:
		return 10
	case spirv.CapabilityImageRect, spirv.CapabilitySampledRect, spirv.CapabilityGenericPointer:
		return math.MaxInt
	case spirv.CapabilityDrawParameters, spirv.CapabilityDeviceGroup, spirv.CapabilityMultiView,
		spirv.CapabilityVariablePointers, spirv.CapabilityVariablePointersStorageBuffer:
		return 11
	case spirv.CapabilityShaderLayer, spirv.CapabilityShaderViewportIndex, spirv.CapabilityVulkanMemoryModel,
		spirv.CapabilityVulkanMemoryModelDeviceScope, spirv.CapabilityPhysicalStorageBufferAddresses:
		return 12
	case spirv.CapabilityDemoteToHelperInvocation:
		return 13
	case spirv.CapabilityFloatControls2:
		return 14
	}
	for _, r := range [...]struct {
		first, last spirv.Capability
		version     int
	}{
		{spirv.CapabilityTessellationPointSize, spirv.CapabilityMultiViewport, 10},
		{spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformQuad, 11},
		{spirv.CapabilityStorageBuffer16BitAccess, spirv.CapabilityStorageInputOutput16, 11},
		{spirv.CapabilityStorageBuffer8BitAccess, spirv.CapabilityStoragePushConstant8, 12},
		{spirv.CapabilityDenormPreserve, spirv.CapabilityRoundingModeRTZ, 12},
		{spirv.CapabilityShaderNonUniform, spirv.CapabilityStorageTexelBufferArrayNonUniformIndexing, 12},
		{spirv.CapabilityDotProductInputAll, spirv.CapabilityDotProduct, 13},
	} {
		if r.first <= c && c <= r.last {
			return r.version
		}
	}
	return math.MaxInt
}

func (v *validator) checkMemoryModel() {
	if v.strict && v.x.MemoryModel != spirv.MemoryModelVulkan && v.has(spirv.CapabilityVulkanMemoryModel) {
		v.errorf("with the VulkanMemoryModel capability, the memory model must be Vulkan")
	}
	if v.hosted && !v.logical() {
		v.violate(4635, "the addressing model must be Logical or PhysicalStorageBuffer64")
	}
	if api := v.opts.Target.API; api == spirv.OpenCL || api == spirv.OpenGL {
		v.unchecked("the rules that " + v.opts.Target.Name + " adds to the SPIR-V specification")
	}
}

// logical reports whether pointers, device addresses aside, are abstract.
func (v *validator) logical() bool {
	return v.x.Addressing == spirv.AddressingModelLogical || v.x.Addressing == spirv.AddressingModelPhysicalStorageBuffer64
}
