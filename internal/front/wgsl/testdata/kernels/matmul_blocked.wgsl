// A matrix product with 4x4 results for each invocation.
var<immediate> n: u32;
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
var<workgroup> ta: array<f32, 32 * 16>;
var<workgroup> tb: array<f32, 16 * 32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(local_invocation_id) l: vec3u, @builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let corner = group.xy * 32;
    var acc: array<array<f32, 4>, 4>;
    for (var base = 0u; base < n; base += 16) {
        for (var e = t; e < 512; e += 64) {
            ta[e] = a[(corner.y + e / 16) * n + base + e % 16];
            tb[e] = b[(base + e / 32) * n + corner.x + e % 32];
        }
        workgroupBarrier();
        for (var k = 0u; k < 16; k++) {
            var col: array<f32, 4>;
            for (var j = 0u; j < 4; j++) { col[j] = tb[k * 32 + l.x + 8 * j]; }
            for (var i = 0u; i < 4; i++) {
                let v = ta[(l.y + 8 * i) * 16 + k];
                for (var j = 0u; j < 4; j++) { acc[i][j] += v * col[j]; }
            }
        }
        workgroupBarrier();
    }
    for (var i = 0u; i < 4; i++) {
        for (var j = 0u; j < 4; j++) { c[(corner.y + l.y + 8 * i) * n + corner.x + l.x + 8 * j] = acc[i][j]; }
    }
}
