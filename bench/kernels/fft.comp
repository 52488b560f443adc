#version 450
// 2048 radix-2 FFTs of 512 points in workgroup memory, with bit reversal and twiddles on the fly.
// groups: 2048,1,1
// buffer 0: f32 2097152 random
// buffer 1: f32 2097152 zero out
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { vec2 src[]; };
layout(binding = 1) writeonly buffer Out { vec2 dst[]; };
shared vec2 points[512];
void main() {
    uint t = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * 512;
    for (uint i = t; i < 512; i += 256) points[bitfieldReverse(i) >> 23] = src[base + i];
    for (uint half_ = 1; half_ < 512; half_ *= 2) {
        barrier();
        uint k = t % half_, lo = (t / half_) * 2 * half_ + k;
        float angle = -3.14159265 * float(k) / float(half_);
        vec2 w = vec2(cos(angle), sin(angle)), a = points[lo], b = points[lo + half_];
        b = vec2(b.x * w.x - b.y * w.y, b.x * w.y + b.y * w.x);
        points[lo] = a + b;
        points[lo + half_] = a - b;
    }
    barrier();
    dst[base + t] = points[t];
    dst[base + t + 256] = points[t + 256];
}
