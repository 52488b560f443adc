// A 5x5 blur from a tile with a clamped border.
var<immediate> n: i32;
@group(0) @binding(0) var<storage> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
var<workgroup> tile: array<array<f32, 20>, 20>;
const weight = array(0.0625, 0.25, 0.375, 0.25, 0.0625);

@compute @workgroup_size(16, 16)
fn main(@builtin(local_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let l = vec2i(id.xy);
    let corner = vec2i(group.xy) * 16;
    for (var e = i32(t); e < 400; e += 256) {
        let p = clamp(corner + vec2(e % 20, e / 20) - 2, vec2(0), vec2(n - 1));
        tile[e / 20][e % 20] = src[p.y * n + p.x];
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var y = 0; y < 5; y++) {
        for (var x = 0; x < 5; x++) { sum += weight[y] * weight[x] * tile[l.y + y][l.x + x]; }
    }
    dst[(corner.y + l.y) * n + corner.x + l.x] = sum;
}
