#version 450
// One Jacobi sweep of a 1024x1024 grid, straight from the buffer, with guarded edges.
// groups: 128,128,1
// push: 1024
// buffer 0: f32 1048576 random
// buffer 1: f32 1048576 zero out
layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant) uniform Push { int n; };
layout(binding = 0) readonly buffer In { float src[]; };
layout(binding = 1) writeonly buffer Out { float dst[]; };
float at(int x, int y) {
    if (x < 0 || y < 0 || x >= n || y >= n) return 0.0;
    return src[y * n + x];
}
void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    if (x >= n || y >= n) return;
    dst[y * n + x] = 0.25 * (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1));
}
