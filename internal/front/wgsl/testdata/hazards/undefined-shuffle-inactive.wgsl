// A shuffle reads an invocation that has left.
// finding: undefined-result
enable subgroups;
diagnostic(off, subgroup_uniformity);
@group(0) @binding(0) var<storage> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) t: u32) {
    var other = t + 8;
    // FIX other %= 16;
    if t < 16 {
        dst[t] = subgroupShuffle(src[t], other); // HAZARD
    }
}
