#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(local_size_x = 64) in;
layout(constant_id = 0) const int FAULT = 0;
layout(constant_id = 1) const int SCOPE = gl_ScopeSubgroup;
layout(binding = 0) buffer Data { float inner[128]; float data[]; };
shared float tile[256];

#define Matrix(use) coopmat<float, SCOPE, 8, 8, use>
const int ROWS = gl_CooperativeMatrixLayoutRowMajor;

void main() {
    uint own = SCOPE == gl_ScopeSubgroup ? gl_SubgroupID * 64 : 0, lane = gl_SubgroupInvocationID;
    Matrix(gl_MatrixUseA) a;
    Matrix(gl_MatrixUseB) b = Matrix(gl_MatrixUseB)(2.0);
    Matrix(gl_MatrixUseAccumulator) c;

    // Row 3 of A stays unset, and so does that row of the product alone.
    for (uint i = gl_LocalInvocationIndex; i < 128; i += 64)
        if (i / 8 % 8 != 3) tile[i] = 1.0;
    if (FAULT != 1) barrier();
    coopMatLoad(a, tile, own, 8, ROWS);
    coopMatLoad(c, inner, FAULT == 2 ? own + 8 : own, 8, ROWS);
    if (FAULT == 3) coopMatLoad(c, data, own, 64, ROWS);
    if (FAULT == 4) coopMatLoad(c, data, lane & 4, 8, ROWS);
    if (FAULT == 5) coopMatLoad(c, data, 1, 8, ROWS);
    if (FAULT != 6 || gl_LocalInvocationIndex < 48) c = coopMatMulAdd(a, b, c);
    if (FAULT != 7 || gl_LocalInvocationIndex < 48) c = c * 0.5;
    coopMatStore(c, tile, 128 + (FAULT == 8 ? 0 : own), 8, ROWS);
    if (FAULT != 9) barrier();
    if (FAULT == 10 || lane / 8 != 3) data[gl_LocalInvocationIndex] = tile[128 + own + lane];
}
