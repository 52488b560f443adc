#version 450
// Sparse matrix times a vector, a row an invocation: rows of 0 to 31 entries in random columns.
// groups: 1024,1,1
// push: 65535
// buffer 0: u32 65536 random
// buffer 1: u32 2097152 random
// buffer 2: f32 2097152 random
// buffer 3: f32 65536 random
// buffer 4: f32 65536 zero out
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint columnMask; };
layout(binding = 0) readonly buffer Lengths { uint lengths[]; };
layout(binding = 1) readonly buffer Columns { uint columns[]; };
layout(binding = 2) readonly buffer Values { float values[]; };
layout(binding = 3) readonly buffer X { float x[]; };
layout(binding = 4) writeonly buffer Y { float y[]; };
void main() {
    uint row = gl_GlobalInvocationID.x, first = row * 32, end = first + lengths[row] % 32;
    float sum = 0.0;
    for (uint e = first; e < end; e++) sum += values[e] * x[columns[e] & columnMask];
    y[row] = sum;
}
