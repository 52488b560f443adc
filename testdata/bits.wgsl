// Every kind of arithmetic on which processors, or Go on them, are known to differ:
// fusing, conversions out of range, minima with NaN, division and shifts.
enable f16;
enable subgroups;

@group(0) @binding(0) var<storage> operands: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<atomic<u32>>;

var<private> at: u32;
var<private> next: u32;

// Each result adds to a sum of its own, with a weight so that errors do not cancel.
fn keep(bits: u32) {
    atomicAdd(&sums[next], (bits ^ (bits >> 15)) * (2 * at + 1));
    next++;
}

// Only the payload of a NaN may differ.
fn keepFloats(v: vec4f) {
    for (var i = 0; i < 4; i++) {
        let bits = bitcast<u32>(v[i]);
        keep(select(bits, 0x7fc00000, (bits & 0x7fffffff) > 0x7f800000));
    }
}

fn keepIntegers(v: vec4u) {
    for (var i = 0; i < 4; i++) {
        keep(v[i]);
    }
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let n = arrayLength(&operands);
    at = id.x;
    let x = operands[at % n];
    let y = operands[at / n];
    let z = operands[(7 * at + at / n) % n];
    keepFloats(vec4(x * y + z, fma(x, y, z), x / y, x % y));
    keepFloats(vec4(min(x, y), max(x, y), clamp(x, y, z), mix(x, y, z)));
    keepFloats(vec4(floor(x), round(x), fract(x), trunc(x)));
    keepFloats(vec4(sqrt(x), inverseSqrt(x), pow(x, y), ldexp(x, i32(y))));
    keepFloats(vec4(exp(x), exp2(x), log(x), log2(x)));
    keepFloats(vec4(sin(x), cos(x), tan(x), atan2(x, y)));
    keepFloats(vec4(asin(x), acos(x), tanh(x), asinh(x)));
    keepFloats(vec4(normalize(vec3(x, y, z)), determinant(mat2x2(x, y, z, x))));
    keepFloats(vec4(f32(f16(x) * f16(y) + f16(z)), quantizeToF16(x), subgroupAdd(fract(x / 3)), subgroupMax(x)));
    let a = bitcast<u32>(x);
    let b = bitcast<u32>(y);
    keepFloats(vec4(f32(a), f32(i32(a)), unpack2x16float(a)));
    keepIntegers(vec4(u32(x), u32(i32(x)), pack4x8snorm(vec4(x, y, z, x)), pack2x16unorm(vec2(x, y))));
    keepIntegers(vec4(a / b, u32(i32(a) / i32(b)), u32(i32(a) % i32(b)), a / 7));
    keepIntegers(vec4(a << b, u32(i32(a) >> b), firstLeadingBit(a), extractBits(a, b % 40, at % 40)));
}
