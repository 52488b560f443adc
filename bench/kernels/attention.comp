#version 450
// Attention of 2048 queries over 256 keys of 32 dimensions, with a running softmax.
// groups: 32,1,1
// push: 256
// buffer 0: f32 65536 random
// buffer 1: f32 8192 random
// buffer 2: f32 8192 random
// buffer 3: f32 65536 zero out
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint keys; };
layout(binding = 0) readonly buffer Q { float q[]; };
layout(binding = 1) readonly buffer K { float k[]; };
layout(binding = 2) readonly buffer V { float v[]; };
layout(binding = 3) writeonly buffer O { float o[]; };
const uint D = 32;
shared float tileK[16][D], tileV[16][D];
void main() {
    uint t = gl_LocalInvocationID.x, row = gl_GlobalInvocationID.x * D;
    float query[D], acc[D], peak = -1e30, weight = 0.0;
    for (uint d = 0; d < D; d++) { query[d] = q[row + d]; acc[d] = 0.0; }
    for (uint base = 0; base < keys; base += 16) {
        for (uint e = t; e < 16 * D; e += 64) {
            tileK[e / D][e % D] = k[base * D + e];
            tileV[e / D][e % D] = v[base * D + e];
        }
        barrier();
        for (uint j = 0; j < 16; j++) {
            float score = 0.0;
            for (uint d = 0; d < D; d++) score += query[d] * tileK[j][d];
            float next = max(peak, score * 0.177), fade = exp(peak - next), p = exp(score * 0.177 - next);
            for (uint d = 0; d < D; d++) acc[d] = acc[d] * fade + p * tileV[j][d];
            weight = weight * fade + p;
            peak = next;
        }
        barrier();
    }
    for (uint d = 0; d < D; d++) o[row + d] = acc[d] / weight;
}
