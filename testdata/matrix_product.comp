#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_float_e4m3 : require
#extension GL_EXT_float_e5m2 : require

// D = A×B + C, for components of the types TA, TB and TC. The buffers hold their
// bits, with a stride that is PAD more than a row or a column needs.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 16;
layout(constant_id = 2) const uint N = 16;
layout(constant_id = 3) const uint K = 16;
layout(constant_id = 4) const int SCOPE = gl_ScopeSubgroup;
layout(constant_id = 5) const int ORDERS = 0; // a bit for each of the four that is column-major
layout(constant_id = 6) const uint PAD = 0;

layout(binding = 0) readonly buffer A { BITS_A a[]; };
layout(binding = 1) readonly buffer B { BITS_B b[]; };
layout(binding = 2) readonly buffer C { BITS_C c[]; };
layout(binding = 3) writeonly buffer D { BITS_C d[]; };

#define ORDER(n) (ORDERS >> n & 1)
#define PLACE(n, rows, columns) 0, (ORDER(n) == 0 ? columns : rows) + PAD, ORDER(n)

void main() {
    coopmat<TA, SCOPE, M, K, gl_MatrixUseA> x;
    coopmat<TB, SCOPE, K, N, gl_MatrixUseB> y;
    coopmat<TC, SCOPE, M, N, gl_MatrixUseAccumulator> z;
    coopMatLoad(x, a, PLACE(0, M, K));
    coopMatLoad(y, b, PLACE(1, K, N));
    coopMatLoad(z, c, PLACE(2, M, N));
    coopMatStore(coopMatMulAdd(x, y, z), d, PLACE(3, M, N));
}
