// A transpose through a padded tile.
var<immediate> n: u32;
@group(0) @binding(0) var<storage> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
var<workgroup> tile: array<array<u32, 33>, 32>;

@compute @workgroup_size(32, 8)
fn main(@builtin(local_invocation_id) l: vec3u, @builtin(workgroup_id) group: vec3u) {
    let corner = group.xy * 32;
    for (var y = l.y; y < 32; y += 8) { tile[y][l.x] = src[(corner.y + y) * n + corner.x + l.x]; }
    workgroupBarrier();
    for (var y = l.y; y < 32; y += 8) { dst[(corner.x + y) * n + corner.y + l.x] = tile[l.x][y]; }
}
