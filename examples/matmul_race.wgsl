// A tiled product of n by n matrices, with a bug: the loop needs a second
// barrier at its end, or the next tile overwrites one that is still being read.
@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> a: array<f32>;
@group(0) @binding(2) var<storage> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

const side = 8u;
var<workgroup> tile: array<array<f32, side>, side>;

@compute @workgroup_size(side, side)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) at: vec3u) {
    var sum = 0.0;
    for (var start = 0u; start < n; start += side) {
        tile[at.y][at.x] = b[(start + at.y) * n + id.x];
        workgroupBarrier();
        for (var k = 0u; k < side; k++) {
            sum += a[id.y * n + start + k] * tile[k][at.x];
        }
    }
    c[id.y * n + id.x] = sum;
}
