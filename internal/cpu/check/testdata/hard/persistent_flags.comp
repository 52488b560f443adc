#version 450
// One workgroup releases every word behind its own flag, between barriers, and a second acquires them.
// groups: 8,1,1
// buffer 0: u32 65536 zero out
// buffer 1: u32 65536 zero
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 256) in;
layout(binding = 0) coherent buffer Mail { uint mail[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
void main() {
    for (uint at = gl_LocalInvocationIndex; gl_WorkGroupID.x == 0 && at < mail.length(); at += 256) {
        mail[at] = at;
        subgroupBarrier();
        memoryBarrierBuffer();
        barrier();
        memoryBarrierBuffer();
        atomicExchange(flags[at ^ 255], 1);
    }
    for (uint at = gl_LocalInvocationIndex; gl_WorkGroupID.x == 1 && at < mail.length(); at += 256) {
        while (atomicOr(flags[at], 0) == 0) {}
        memoryBarrierBuffer();
        mail[at] *= 3;
    }
}
