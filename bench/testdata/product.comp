#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require

// C = A×B, all row-major. A workgroup is one subgroup, and computes TILE×TILE of C with matrices of SIDE×SIDE.
layout(local_size_x = 32) in;
layout(constant_id = 0) const uint SIDE = 16;
layout(constant_id = 1) const uint TILE = 64;
const uint COUNT = TILE / SIDE;
layout(push_constant) uniform Size { uint n; };
layout(binding = 0) readonly buffer A { FACTOR a[]; };
layout(binding = 1) readonly buffer B { FACTOR b[]; };
layout(binding = 2) writeonly buffer C { SUM c[]; };

#define Matrix(type, use) coopmat<type, gl_ScopeSubgroup, SIDE, SIDE, use>
const int ROWS = gl_CooperativeMatrixLayoutRowMajor;

void main() {
    uint top = gl_WorkGroupID.y * TILE, left = gl_WorkGroupID.x * TILE;
    Matrix(SUM, gl_MatrixUseAccumulator) sums[COUNT][COUNT];
    for (uint i = 0; i < COUNT; i++)
        for (uint j = 0; j < COUNT; j++)
            sums[i][j] = Matrix(SUM, gl_MatrixUseAccumulator)(0);

    for (uint k = 0; k < n; k += SIDE) {
        Matrix(FACTOR, gl_MatrixUseB) y[COUNT];
        [[unroll]] for (uint j = 0; j < COUNT; j++)
            coopMatLoad(y[j], b, k * n + left + j * SIDE, n, ROWS);
        [[unroll]] for (uint i = 0; i < COUNT; i++) {
            Matrix(FACTOR, gl_MatrixUseA) x;
            coopMatLoad(x, a, (top + i * SIDE) * n + k, n, ROWS);
            [[unroll]] for (uint j = 0; j < COUNT; j++)
                sums[i][j] = coopMatMulAdd(x, y[j], sums[i][j]);
        }
    }

    for (uint i = 0; i < COUNT; i++)
        for (uint j = 0; j < COUNT; j++)
            coopMatStore(sums[i][j], c, (top + i * SIDE) * n + left + j * SIDE, n, ROWS);
}
