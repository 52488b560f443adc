// The softmax of each row, with subgroup reductions.
enable subgroups;
var<immediate> width: u32;
@group(0) @binding(0) var<storage> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
var<workgroup> peaks: array<f32, 128>;
var<workgroup> totals: array<f32, 128>;

@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u,
        @builtin(subgroup_id) subgroup: u32, @builtin(num_subgroups) subgroups: u32) {
    let row = group.x * width;
    var peak = -1e30;
    for (var i = t; i < width; i += 128) { peak = max(peak, src[row + i]); }
    peak = subgroupMax(peak);
    if subgroupElect() { peaks[subgroup] = peak; }
    workgroupBarrier();
    for (var s = 0u; s < subgroups; s++) { peak = max(peak, peaks[s]); }
    var total = 0.0;
    for (var i = t; i < width; i += 128) { total += exp(src[row + i] - peak); }
    total = subgroupAdd(total);
    if subgroupElect() { totals[subgroup] = total; }
    workgroupBarrier();
    total = 0.0;
    for (var s = 0u; s < subgroups; s++) { total += totals[s]; }
    for (var i = t; i < width; i += 128) { dst[row + i] = exp(src[row + i] - peak) / total; }
}
