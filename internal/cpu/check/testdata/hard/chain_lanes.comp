#version 450
// As chain.comp, with a chain for each invocation.
// groups: 2048,1,1
// buffer 0: u32 65536 zero out
// buffer 1: u32 65536 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
layout(local_size_x = 32) in;
layout(binding = 0) queuefamilycoherent buffer Sums { uint sums[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
void main() {
    uint id = gl_GlobalInvocationID.x, sum = id;
    if (gl_WorkGroupID.x > 0) {
        uint before = id - gl_WorkGroupSize.x;
        while (atomicLoad(flags[before], DEVICE, gl_SemanticsAcquire) == 0) {}
        sum += sums[before];
    }
    sums[id] = sum;
    atomicStore(flags[id], 1u, DEVICE, gl_SemanticsRelease);
}
