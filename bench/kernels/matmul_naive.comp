#version 450
// 256x256 matrix product with no tiles, and a guard on the edges.
// groups: 32,32,1
// push: 256
// buffer 0: f32 65536 random
// buffer 1: f32 65536 random
// buffer 2: f32 65536 zero out
layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
void main() {
    uvec2 g = gl_GlobalInvocationID.xy;
    if (g.x >= n || g.y >= n) return;
    float sum = 0.0;
    for (uint k = 0; k < n; k++) sum += a[g.y * n + k] * b[k * n + g.x];
    c[g.y * n + g.x] = sum;
}
