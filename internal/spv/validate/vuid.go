package validate

import "fmt"

// vuid is the number of one of Vulkan's valid usage statements, or zero.
type vuid uint16

// String returns the statement's identifier, as Vulkan's specification has it.
func (n vuid) String() string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("VUID-%s-%05d", n.subject(), int(n))
}

func (n vuid) subject() string {
	switch n {
	case 4651, 4734:
		return "StandaloneSpirv-OpVariable"
	case 4652:
		return "StandaloneSpirv-OpReadClockKHR"
	case 4655, 6677:
		return "StandaloneSpirv-UniformConstant"
	case 4656, 4657, 6214, 6924, 9638:
		return "StandaloneSpirv-OpTypeImage"
	case 4658:
		return "StandaloneSpirv-OpImageTexelPointer"
	case 4659:
		return "StandaloneSpirv-OpImageQuerySizeLod"
	case 4664:
		return "StandaloneSpirv-OpImageGather"
	case 4669:
		return "StandaloneSpirv-GLSLShared"
	case 4670:
		return "StandaloneSpirv-Flat"
	case 4675:
		return "StandaloneSpirv-FPRoundingMode"
	case 4677:
		return "StandaloneSpirv-Invariant"
	case 4680:
		return "StandaloneSpirv-OpTypeRuntimeArray"
	case 4685:
		return "StandaloneSpirv-OpGroupNonUniformBallotBitCount"
	case 4708, 4710, 6314:
		return "StandaloneSpirv-PhysicalStorageBuffer64"
	case 4711:
		return "StandaloneSpirv-OpTypeForwardPointer"
	case 4777:
		return "StandaloneSpirv-OpImage"
	case 4780:
		return "StandaloneSpirv-Result"
	case 4915, 6672:
		return "StandaloneSpirv-Location"
	case 4965:
		return "StandaloneSpirv-Image"
	case 6491:
		return "StandaloneSpirv-DescriptorSet"
	case 6674, 9658:
		return "StandaloneSpirv-OpEntryPoint"
	case 6675, 6808:
		return "StandaloneSpirv-PushConstant"
	case 6676, 6807, 6925:
		return "StandaloneSpirv-Uniform"
	case 6678:
		return "StandaloneSpirv-InputAttachmentIndex"
	case 7290:
		return "StandaloneSpirv-Input"
	case 7951:
		return "StandaloneSpirv-SubgroupVoteKHR"
	case 8973:
		return "StandaloneSpirv-Pointer"
	case 10151:
		return "StandaloneSpirv-DerivativeGroupQuadsKHR"
	case 10152:
		return "StandaloneSpirv-DerivativeGroupLinearKHR"
	case 10213:
		return "RuntimeSpirv-Offset"
	case 10824:
		return "RuntimeSpirv-None"
	case 10865, 10866, 10867, 10868, 10869, 10870, 10871, 10872, 10873, 10874:
		return "StandaloneSpirv-MemorySemantics"
	case 10875, 10876, 10877, 10878, 10879:
		return "StandaloneSpirv-UnequalMemorySemantics"
	case 11167:
		return "StandaloneSpirv-OpUntypedVariableKHR"
	case 11417:
		return "StandaloneSpirv-OpTypeUntypedPointerKHR"
	case 11805:
		return "StandaloneSpirv-OpArrayLength"
	case 12243:
		return "StandaloneSpirv-Scope"
	}
	return "StandaloneSpirv-None"
}
