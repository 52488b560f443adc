// A matrix product with 16x16 tiles in workgroup memory.
var<immediate> n: u32;
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
alias Tile = array<array<f32, 16>, 16>;
var<workgroup> ta: Tile;
var<workgroup> tb: Tile;

@compute @workgroup_size(16, 16)
fn main(@builtin(local_invocation_id) l: vec3u, @builtin(global_invocation_id) g: vec3u) {
    var sum = 0.0;
    for (var base = 0u; base < n; base += 16) {
        ta[l.y][l.x] = a[g.y * n + base + l.x];
        tb[l.y][l.x] = b[(base + l.y) * n + g.x];
        workgroupBarrier();
        for (var k = 0u; k < 16; k++) { sum += ta[l.y][k] * tb[k][l.x]; }
        workgroupBarrier();
    }
    c[g.y * n + g.x] = sum;
}
