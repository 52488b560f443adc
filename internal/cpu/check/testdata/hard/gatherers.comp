#version 450
// Each workgroup releases a word after a random number of fences. Every invocation of the last acquires half of them.
// groups: 4096,1,1
// buffer 0: u32 4096 zero out
// buffer 1: u32 4096 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
layout(local_size_x = 64) in;
layout(binding = 0) queuefamilycoherent buffer Sums { uint sums[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
void main() {
    uint g = gl_WorkGroupID.x, i = gl_LocalInvocationIndex, sum = g;
    for (uint other = 0; g == gl_NumWorkGroups.x - 1 && other < g; other++) {
        if ((other + i) * (other + i) * 2654435761u >> 31 == 0) continue;
        while (atomicLoad(flags[other], DEVICE, gl_SemanticsAcquire) == 0) {}
        sum += sums[other];
    }
    if (i > 0) return;
    for (uint n = g * g * 2654435761u >> 30; n > 0; n--) memoryBarrier(DEVICE, gl_SemanticsAcquire);
    sums[g] = sum;
    atomicStore(flags[g], 1u, DEVICE, gl_SemanticsRelease);
}
