#version 450
// Every invocation reads a table at random, and its workgroup counts itself. The last then clears the table.
// groups: 256,1,1
// buffer 0: u32 65536 zero out
// buffer 1: u32 4096 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer Out { uint dst[]; };
layout(binding = 1) queuefamilycoherent buffer State { uint finished, table[1000]; };
void main() {
    uint id = gl_GlobalInvocationID.x, key = id, sum = 0;
    for (uint n = 0; n < 16; n++) {
        key = (key ^ key >> 15) * 2654435761u + 1;
        sum += table[key % table.length()];
    }
    dst[id] = sum;
    controlBarrier(gl_ScopeWorkgroup, DEVICE, gl_SemanticsAcquireRelease);
    if (gl_LocalInvocationIndex == 0 && atomicAdd(finished, 1u, DEVICE, gl_SemanticsAcquireRelease) == gl_NumWorkGroups.x - 1) {
        for (uint i = 0; i < table.length(); i++) table[i] = 0;
    }
}
