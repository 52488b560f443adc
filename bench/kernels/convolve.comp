#version 450
// 3x3 convolution with clamped edges; the coordinates come from dividing a flat index.
// groups: 8192,1,1
// push: 1024
// buffer 0: f32 1048576 random
// buffer 1: f32 9 random
// buffer 2: f32 1048576 zero out
layout(local_size_x = 128) in;
layout(push_constant) uniform Push { int n; };
layout(binding = 0) readonly buffer In { float src[]; };
layout(binding = 1) readonly buffer Taps { float taps[]; };
layout(binding = 2) writeonly buffer Out { float dst[]; };
void main() {
    int i = int(gl_GlobalInvocationID.x), x = i % n, y = i / n;
    float sum = 0.0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += taps[(dy + 1) * 3 + dx + 1] * src[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)];
    dst[i] = sum;
}
