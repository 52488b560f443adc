#version 450
// As tree.comp, but two workgroups take all the leaves.
// groups: 8,1,1
// buffer 0: u32 32768 zero out
// buffer 1: u32 16384 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 256) in;
layout(binding = 0) queuefamilycoherent buffer Sums { uint sums[]; };
layout(binding = 1) buffer Arrivals { uint arrivals[]; };
void main() {
    for (uint leaf = gl_GlobalInvocationID.x; gl_WorkGroupID.x < 2 && leaf < arrivals.length(); leaf += 512) {
        uint node = arrivals.length() + leaf;
        sums[node] = leaf;
        for (node /= 2; node > 0; node /= 2) {
            if (atomicAdd(arrivals[node], 1u, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease) == 0) break;
            sums[node] = sums[2 * node] + sums[2 * node + 1];
        }
    }
}
