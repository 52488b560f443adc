#version 450
// Sums blocks of 128 after an early return, so the barriers are not provably uniform.
// groups: 8192,1,1
// push: 1048576
// buffer 0: f32 1048576 random
// buffer 1: f32 8192 zero out
layout(local_size_x = 128) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) readonly buffer In { float src[]; };
layout(binding = 1) writeonly buffer Out { float sums[]; };
shared float part[128];
void main() {
    uint t = gl_LocalInvocationID.x;
    if (gl_GlobalInvocationID.x >= n) return;
    part[t] = src[gl_GlobalInvocationID.x];
    barrier();
    for (uint s = 1; s < 128; s *= 2) {
        if (t % (2 * s) == 0) part[t] += part[t + s];
        barrier();
    }
    if (t == 0) sums[gl_WorkGroupID.x] = part[0];
}
