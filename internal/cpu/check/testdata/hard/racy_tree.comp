#version 450
// As tree.comp, but one node in seven is reached without an acquire.
// groups: 256,1,1
// buffer 0: u32 32768 zero out
// buffer 1: u32 16384 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 64) in;
layout(binding = 0) queuefamilycoherent buffer Sums { uint sums[]; };
layout(binding = 1) buffer Arrivals { uint arrivals[]; };
void main() {
    uint node = gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    sums[node] = gl_GlobalInvocationID.x;
    for (node /= 2; node > 0; node /= 2) {
        uint earlier = node % 7 == 3
            ? atomicAdd(arrivals[node], 1u, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease)
            : atomicAdd(arrivals[node], 1u, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
        if (earlier == 0) break;
        sums[node] = sums[2 * node] + sums[2 * node + 1];
    }
}
