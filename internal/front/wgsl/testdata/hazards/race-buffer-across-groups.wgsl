// No barrier orders two workgroups that add to one total.
// groups: 2
// finding: data-race
@group(0) @binding(0) var<storage, read_write> totals: array<u32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) group: vec3u) {
    var slot = 0u;
    // FIX slot = group.x;
    totals[slot] = group.x + 1; // HAZARD
}
