// Sklansky's prefix sum of 512 values a workgroup.
@group(0) @binding(0) var<storage> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
var<workgroup> row: array<f32, 512>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) t: u32, @builtin(global_invocation_id) g: vec3u) {
    row[2 * t] = src[2 * g.x];
    row[2 * t + 1] = src[2 * g.x + 1];
    workgroupBarrier();
    for (var level = 0u; level < 9; level++) {
        let low = (1u << level) - 1;
        let pivot = ((t >> level) << (level + 1)) + low;
        row[pivot + 1 + (t & low)] += row[pivot];
        workgroupBarrier();
    }
    dst[2 * g.x] = row[2 * t];
    dst[2 * g.x + 1] = row[2 * t + 1];
}
