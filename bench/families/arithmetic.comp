#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Arithmetic on types other than 32-bit ones, with operands made of two random words.
layout(local_size_x = 16, local_size_y = 8) in;
layout(push_constant) uniform Push { uint width, height; };
layout(binding = 0) readonly buffer In { uvec2 operands[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

uint fold(uint64_t x) { return uint(x) ^ uint(x >> 32); }

uint compute(uvec2 w) {
    uint64_t x = pack64(w);
#if defined(u8)
    u8vec4 a = unpack8(w.x), b = unpack8(w.y);
    for (int i = 0; i < 6; i++) a = max(a * b + a.yzwx, b >> 2) ^ a.wxyz >> 1;
    return pack32(a);
#elif defined(u8_divide)
    u8vec4 a = unpack8(w.x), b = unpack8(w.y) >> 3 | uint8_t(1);
    return pack32(a / b + a.yzwx % b);
#elif defined(i16)
    i16vec2 a = unpack16(int(w.x)), b = unpack16(int(w.y));
    for (int i = 0; i < 8; i++) a = clamp(a * b + (a.yx >> 3), -20000s, 20000s) - abs(b >> 2);
    return pack32(a);
#elif defined(i16_divide)
    i16vec2 a = unpack16(int(w.x)), b = unpack16(int(w.y)) >> 7 | 2s;
    return pack32(a / b + a.yx / b + a / 37s);
#elif defined(u64)
    for (int i = 0; i < 4; i++) x = (x ^ x >> 29) * 0xd1342543de82ef95ul + (x << (w.y & 63));
    return fold(x);
#elif defined(u64_divide)
    return fold(x / (x * x >> (w.x & 63) | 1));
#elif defined(i64_divide)
    return fold(int64_t(x) / (int(w.x) | 2) + int64_t(x) / 1000003);
#elif defined(u64_modulo)
    uint64_t power = 1, modulus = 0xfffe0001u + 2 * width;
    for (int i = 0; i < 8; i++) power = (power * power % modulus) * (w.x >> i) % modulus;
    return uint(power);
#elif defined(u64_square)
    uint64_t modulus = w.y | 1;
    x = w.x;
    for (uint i = 0; i < height % 16; i++) x = (x * x % modulus + 1) * x % 998244353ul;
    return uint(x);
#elif defined(f64)
    double t = double(w.x) / 4294967296.0lf, sum = 0;
    for (int i = 1; i <= 24; i++) sum = fma(sum, t, double(i));
    return uint(sum * 1e3);
#elif defined(f64_divide)
    double a = double(w.x) + 1, root = double(w.y) + 1;
    for (int i = 0; i < 4; i++) root = 0.5 * (root + a / root);
    return uint(sqrt(root));
#endif
}

void main() {
    uint i = gl_WorkGroupID.y * gl_NumWorkGroups.x * 128 + gl_WorkGroupID.x * 128 + gl_LocalInvocationIndex;
    if (i < width * height) results[i] = compute(operands[i]);
}
