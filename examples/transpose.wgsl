// Transposes a square matrix through tiles of 32 by 32, and counts its elements above a limit.
@group(0) @binding(0) var<storage, read> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
@group(0) @binding(2) var<storage, read_write> outliers: atomic<u32>;

override padding = 0u;
var<workgroup> tile: array<f32, 32 * (32 + padding)>;

@compute @workgroup_size(32, 8)
fn main(@builtin(local_invocation_id) at: vec3u,
        @builtin(workgroup_id) group: vec3u,
        @builtin(num_workgroups) groups: vec3u) {
    let n = 32 * groups.x;
    let corner = 32 * group.xy;
    for (var y = at.y; y < 32; y += 8) {
        let x = src[(corner.y + y) * n + corner.x + at.x];
        tile[y * (32 + padding) + at.x] = x;
        if x > 1.5 {
            atomicAdd(&outliers, 1);
        }
    }
    workgroupBarrier();
    for (var y = at.y; y < 32; y += 8) {
        let x = tile[at.x * (32 + padding) + y];
        dst[(corner.x + y) * n + corner.y + at.x] = x;
    }
}
