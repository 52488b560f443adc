#version 450
// A prefix sum in one dispatch: each workgroup publishes its sum, and looks back for those before it.
// groups: 1024,1,1
// buffer 0: u32 1048576 random
// buffer 1: u32 1048576 zero out
// buffer 2: u32 3072 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
layout(local_size_x = 256) in;
struct State { uint flag, sum, prefix; };
layout(binding = 0) readonly buffer In { uvec4 src[]; };
layout(binding = 1) writeonly buffer Out { uvec4 dst[]; };
layout(binding = 2) queuefamilycoherent buffer States { State states[]; };
shared uint sums[64], before;
void main() {
    uint g = gl_WorkGroupID.x;
    uvec4 v = src[gl_GlobalInvocationID.x];
    v.y += v.x, v.z += v.y, v.w += v.z;
    uint mine = subgroupExclusiveAdd(v.w);
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1) sums[gl_SubgroupID] = mine + v.w;
    barrier();
    if (gl_LocalInvocationIndex == 0) {
        uint sum = 0, prefix = 0;
        for (uint s = 0; s < gl_NumSubgroups; s++) {
            uint next = sum + sums[s];
            sums[s] = sum;
            sum = next;
        }
        states[g].sum = sum;
        atomicStore(states[g].flag, 1u, DEVICE, gl_SemanticsRelease);
        for (uint back = g; back > 0;) {
            uint flag = atomicLoad(states[back - 1].flag, DEVICE, gl_SemanticsAcquire);
            if (flag == 2) {
                prefix += states[back - 1].prefix;
                break;
            }
            if (flag == 1) prefix += states[--back].sum;
        }
        states[g].prefix = prefix + sum;
        atomicStore(states[g].flag, 2u, DEVICE, gl_SemanticsRelease);
        before = prefix;
    }
    barrier();
    dst[gl_GlobalInvocationID.x] = v + before + sums[gl_SubgroupID] + mine;
}
