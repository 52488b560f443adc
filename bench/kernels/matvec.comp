#version 450
// 1024x1024 matrix times a vector, a row an invocation: each lane strides through its own row.
// groups: 16,1,1
// push: 1024
// buffer 0: f32 1048576 random
// buffer 1: f32 1024 random
// buffer 2: f32 1024 zero out
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) readonly buffer M { float m[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
void main() {
    uint row = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint k = 0; k < n; k++) sum += m[row * n + k] * x[k];
    y[row] = sum;
}
