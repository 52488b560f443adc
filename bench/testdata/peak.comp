#version 450

// Independent chains of fused multiply-adds, enough to hide their latency and few enough for any CPU's registers.
layout(local_size_x = 64) in;
layout(push_constant) uniform Size { uint steps; };
layout(binding = 0) buffer Sums { vec4 sums[]; };

void main() {
    vec4 x = sums[0], own = x + vec4(gl_LocalInvocationIndex) + vec4(0, 1, 2, 3), p = own, q = own + 4, r = own + 8;
    for (uint i = 0; i < steps; i++) {
        p = fma(x.xxxx, own.xxxx, p);
        q = fma(x.xxxx, own.xxxx, q);
        r = fma(x.xxxx, own.xxxx, r);
    }
    sums[1 + gl_GlobalInvocationID.x] = p + q + r;
}
