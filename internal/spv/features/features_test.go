package features

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/spirv"
)

func TestCapabilitiesGoByAnyOfTheirNames(t *testing.T) {
	for c, want := range map[spirv.Capability]string{
		spirv.CapabilityShaderNonUniform:    "VK_VERSION_1_2",
		spirv.CapabilityDotProduct:          "shaderIntegerDotProduct",
		spirv.CapabilityGroupNonUniformVote: "VK_SUBGROUP_FEATURE_VOTE_BIT",
		spirv.CapabilityDenormFlushToZero:   "shaderDenormFlushToZeroFloat64",
		spirv.CapabilityRawAccessChainsNV:   "shaderRawAccessChains",
		spirv.CapabilityUntypedPointersKHR:  "shaderUntypedPointers",
		spirv.CapabilityAtomicFloat16AddEXT: "shaderSharedFloat16AtomicAdd",
	} {
		if got := ForCapability(c); !slices.Contains(got, want) {
			t.Errorf("%v needs one of %v, which lacks %s", c, got, want)
		}
	}
	if got := ForCapability(spirv.CapabilityKernel); got != nil {
		t.Errorf("%v allows OpenCL kernels", got)
	}
}

func TestInstructionsTellWhichFeatureIsMeant(t *testing.T) {
	x := indexOf(t, `OpCapability Int64Atomics
		%u32 = OpTypeInt 32 0
		%u64 = OpTypeInt 64 0
		%two = OpConstant %u32 2
		%any = OpTypeUntypedPointerKHR Workgroup
		%shared = OpUntypedVariableKHR %any Workgroup %u64
		%old = OpAtomicIIncrement %u64 %shared %two %two
		%bits = OpBitCount %u32 %old`)
	if got, want := Names(x), []string{"maintenance9", "shaderSharedInt64Atomics"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !slices.ContainsFunc(Of(x), func(n Need) bool { return slices.Contains(n.AnyOf, "shaderInt64") }) {
		t.Error("the capability that Int64Atomics implies is not needed")
	}
}
