#version 450
// Every workgroup reads the same four words and counts itself. The last then changes them.
// groups: 65536,1,1
// buffer 0: u32 65536 zero out
// buffer 1: u32 32 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Out { uint dst[]; };
layout(binding = 1) queuefamilycoherent buffer State { uvec4 seed; uint finished; };
void main() {
    uint g = gl_WorkGroupID.x;
    uvec4 s = seed;
    dst[g] = (s.x + g) * s.y + (s.z ^ s.w);
    if (atomicAdd(finished, 1u, DEVICE, gl_SemanticsAcquireRelease) == gl_NumWorkGroups.x - 1) seed = s + 1;
}
