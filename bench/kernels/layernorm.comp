#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Layer normalisation of 2048 rows of 1024: two reductions, then a scale and a shift.
// groups: 2048,1,1
// push: 1024
// buffer 0: f32 2097152 random
// buffer 1: f32 2048 random
// buffer 2: f32 2097152 zero out
layout(local_size_x = 256) in;
layout(push_constant) uniform Push { uint width; };
layout(binding = 0) readonly buffer In { float src[]; };
layout(binding = 1) readonly buffer Affine { vec2 scaleShift[]; };
layout(binding = 2) writeonly buffer Out { float dst[]; };
shared float partial[64];

float total(float x) {
    x = subgroupAdd(x);
    barrier();
    if (gl_SubgroupInvocationID == 0) partial[gl_SubgroupID] = x;
    barrier();
    float sum = 0.0;
    for (uint s = 0; s < gl_NumSubgroups; s++) sum += partial[s];
    return sum;
}

void main() {
    uint t = gl_LocalInvocationID.x, row = gl_WorkGroupID.x * width;
    float sum = 0.0, squares = 0.0;
    for (uint i = t; i < width; i += 256) sum += src[row + i];
    float mean = total(sum) / float(width);
    for (uint i = t; i < width; i += 256) {
        float d = src[row + i] - mean;
        squares += d * d;
    }
    float r = inversesqrt(total(squares) / float(width) + 1e-5);
    for (uint i = t; i < width; i += 256) dst[row + i] = (src[row + i] - mean) * r * scaleShift[i].x + scaleShift[i].y;
}
