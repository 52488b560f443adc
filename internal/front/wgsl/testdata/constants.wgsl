// Values that the specification fixes, but for the two marked as choices.
enable f16;

// Literals and abstract numbers.
const_assert 0x1.8p1 == 3 && 0x.4 == 0.25 && 0x1f == 31 && 1e2f == 100 && 0x1.fp0h == 1.9375;
const_assert (1 << 62) / (1 << 31) == 2147483648;
const_assert 0.1 + 0.2 != 0.3 && 16777217 != 16777216.0 && f32(16777217) == 16777216;
const_assert 7 / 2 == 3 && 7 / 2.0 == 3.5 && -7 % 4 == -3 && -7.5 % 2 == -1.5;

// Concrete integers wrap.
const_assert 2147483647i + 1 == -2147483648 && 0u - 1 == 0xffffffff && abs(i32(-2147483648)) < 0;
const_assert u32(-1i) == 0xffffffff && i32(0x80000000u) == -2147483648 && (-8i >> 1) == -4;

// Conversions saturate, and f16 rounds to even, down to its subnormals.
const_assert i32(1e20f) == 2147483520 && u32(1e20f) == 4294967040 && u32(-3.0) == 0 && i32(-2.9) == -2;
const_assert f16(2049) == 2048 && f16(2051) == 2052 && f16(0x1p-24) > 0; // a choice
const_assert quantizeToF16(1.0009f) == 0x1.004p0f; // a choice
const_assert bitcast<u32>(1f) == 0x3f800000 && bitcast<u32>(vec2h(1, -2)) == 0xc0003c00;

// Bits.
const_assert countLeadingZeros(0u) == 32 && countTrailingZeros(8) == 3 && countOneBits(-1i) == 32;
const_assert firstLeadingBit(-1i) == -1 && firstLeadingBit(-5i) == 2 && firstTrailingBit(0u) == 0xffffffff;
const_assert extractBits(0xf0i, 4, 4) == -1 && extractBits(0xf0u, 4, 4) == 15 && extractBits(-1i, 3, 0) == 0;
const_assert insertBits(0xffu, 0, 2, 4) == 0xc3 && reverseBits(1u) == 0x80000000;

// Packing.
const_assert pack4x8unorm(vec4(0, 0.5, 1, 2)) == 0xffff8000 && pack4x8snorm(vec4(-2, -1, 0, 1)) == 0x7f008181;
const_assert pack4xI8Clamp(vec4(-200, -1, 1, 200)) == 0x7f01ff80 && pack4xU8(vec4(0x101u, 2, 3, 4)) == 0x04030201;
const_assert all(unpack4xI8(0x7f01ff80) == vec4(-128, -1, 1, 127)) && unpack2x16snorm(0x8000).x == -1;
const_assert dot4I8Packed(0xff020304, 0x01010101) == 8 && dot4U8Packed(0xff020304, 0x01010101) == 264;

// Floats.
const_assert round(2.5) == 2 && round(-3.5) == -4 && fract(-0.25) == 0.75 && step(1, 1.0) == 1 && sign(-0.0) == 0;
const_assert frexp(12.0).fract == 0.75 && frexp(12.0).exp == 4 && modf(-1.5).whole == -1 && ldexp(3.0, -1) == 1.5;
const_assert smoothstep(0, 4, 1.0) == 0.15625 && mix(2, 4, 0.25) == 2.5 && fma(2, 3, 4.0) == 10;

// Vectors and matrices.
const m = mat2x3(1, 2, 3, 4, 5, 6);
const_assert all(m * vec2(1, 10) == vec3(41, 52, 63)) && all(vec3(1, 1, 1) * m == vec2(6, 15));
const_assert (transpose(m) * m)[1][0] == 32 && determinant(mat3x3(2, 0, 1, 1, 3, 2, 1, 1, 4)) == 18;
const_assert all(cross(vec3(1, 0, 0), vec3(0, 1, 0)) == vec3(0, 0, 1)) && distance(vec2(1, 1), vec2(4, 5)) == 5;
const_assert all(reflect(vec2(1, -1), vec2(0, 1)) == vec2(1, 1)) && all(refract(vec2(1, 0), vec2(0, 1), 2) == vec2());
const_assert all(select(vec2(1, 2), vec2(3, 4), vec2(true, false)).yx == vec2(2, 3));

// What is not evaluated cannot fail.
const_assert true || 1 / 0 == 0;

@compute @workgroup_size(1)
fn main() {}
