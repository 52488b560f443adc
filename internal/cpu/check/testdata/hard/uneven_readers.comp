#version 450
// As readers.comp, but each workgroup first passes a random number of fences.
// groups: 16384,1,1
// buffer 0: u32 16384 zero out
// buffer 1: u32 32 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Out { uint dst[]; };
layout(binding = 1) queuefamilycoherent buffer State { uvec4 seed; uint finished; };
void main() {
    uint g = gl_WorkGroupID.x;
    for (uint n = g * g * 2654435761u >> 30; n > 0; n--) memoryBarrier(DEVICE, gl_SemanticsAcquire);
    uvec4 s = seed;
    dst[g] = (s.x + g) * s.y + (s.z ^ s.w);
    if (atomicAdd(finished, 1u, DEVICE, gl_SemanticsAcquireRelease) == gl_NumWorkGroups.x - 1) seed = s + 1;
}
