// Package memorymodel restates a module of the GLSL450 memory model in Vulkan's, which cooperative matrices need.
package memorymodel

import "github.com/lockstep/lockstep/spirv"

// Upgrade changes what a compiler has just built, so that no access to shared memory is private, and
// barriers make all that they order available and visible. The code must be of the plain kind: logical
// pointers, relaxed atomics, constant scopes and semantics, and nothing Coherent or Volatile.
func Upgrade(b *spirv.Builder, version spirv.Version) {
	if version < spirv.Version1_5 {
		b.Extension("SPV_KHR_vulkan_memory_model")
	}
	b.Capability(spirv.CapabilityVulkanMemoryModel)
	b.MemoryModel(spirv.AddressingModelLogical, spirv.MemoryModelVulkan)
	for _, f := range b.Functions() {
		f.Edit(func(inst *spirv.Instruction) { upgrade(b, inst) })
	}
}

func upgrade(b *spirv.Builder, inst *spirv.Instruction) {
	mark := func(mask int, flag uint32) {
		if len(inst.Operands) == mask {
			inst.Operands = append(inst.Operands[:mask:mask], 0)
		}
		inst.Operands[mask] |= flag
	}
	share := func(mask int) {
		switch spirv.StorageClass(b.Def(b.TypeOf(inst.ID(0))).Operands[0]) {
		case spirv.StorageClassWorkgroup, spirv.StorageClassStorageBuffer:
			mark(mask, uint32(spirv.MemoryAccessNonPrivatePointer))
		}
	}
	constant := func(i int) uint32 { return b.Def(inst.ID(i)).Operands[0] }
	switch inst.Op {
	case spirv.OpLoad:
		share(1)
	case spirv.OpStore:
		share(2)
	case spirv.OpCooperativeMatrixLoadKHR:
		share(3)
	case spirv.OpCooperativeMatrixStoreKHR:
		share(4)
	case spirv.OpImageRead:
		mark(2, uint32(spirv.ImageOperandsNonPrivateTexel))
	case spirv.OpImageWrite:
		mark(3, uint32(spirv.ImageOperandsNonPrivateTexel))
	case spirv.OpControlBarrier, spirv.OpMemoryBarrier:
		if last := len(inst.Operands) - 1; constant(last) != 0 {
			inst.Operands[last] = uint32(b.ConstUint(constant(last) | uint32(spirv.MemorySemanticsMakeAvailable|spirv.MemorySemanticsMakeVisible)))
		}
	default:
		if inst.Op.Class() == spirv.ClassAtomic && spirv.Scope(constant(1)) == spirv.ScopeDevice {
			inst.Operands[1] = uint32(b.ConstUint(uint32(spirv.ScopeQueueFamily))) // which needs no further feature
		}
	}
}
