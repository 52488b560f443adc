#version 450
// Every invocation counts one word of the input, and the last workgroup sums the bins.
// groups: 4096,1,1
// buffer 0: u32 1048576 zero
// buffer 1: u32 4096 zero out
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) queuefamilycoherent buffer State { uint finished, bins[]; };
void main() {
    uint key = (src[gl_GlobalInvocationID.x] + gl_GlobalInvocationID.x) * 2654435761u;
    atomicAdd(bins[(key ^ key >> 15) * 2246822519u >> 24], 1u, gl_ScopeQueueFamily, 0, 0);
    controlBarrier(gl_ScopeWorkgroup, DEVICE, gl_SemanticsAcquireRelease);
    if (gl_LocalInvocationIndex == 0 && atomicAdd(finished, 1u, DEVICE, gl_SemanticsAcquireRelease) == gl_NumWorkGroups.x - 1) {
        for (uint i = 1; i < 256; i++) bins[i] += bins[i - 1];
    }
}
