// A matrix of 4-bit weights times a vector, a workgroup for each row.
var<immediate> words: u32;
@group(0) @binding(0) var<storage> nibbles: array<u32>;
@group(0) @binding(1) var<storage> scales: array<f32>;
@group(0) @binding(2) var<storage> x: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
var<workgroup> part: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let row = group.x * words;
    var sum = 0.0;
    for (var w = t; w < words; w += 64) {
        let q = vec4(nibbles[row + w]) >> vec4(0, 4, 8, 12);
        let low = vec4f(q & vec4(15));
        let high = vec4f((q >> vec4(16)) & vec4(15));
        sum += scales[(row + w) / 4] * (dot(low, x[2 * w]) + dot(high, x[2 * w + 1]));
    }
    part[t] = sum;
    workgroupBarrier();
    for (var s = 32u; s > 0; s >>= 1) {
        if t < s { part[t] += part[t + s]; }
        workgroupBarrier();
    }
    if t == 0 { y[group.x] = part[0]; }
}
