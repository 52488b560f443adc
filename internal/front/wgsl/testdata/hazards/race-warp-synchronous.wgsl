// A subgroup's invocations are assumed to run in step.
// finding: data-race
@group(0) @binding(0) var<storage> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
var<workgroup> row: array<u32, 64>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) t: u32) {
    row[t] = src[t];
    workgroupBarrier();
    if t < 2 { row[t] += row[t + 2]; } // HAZARD
    // FIX workgroupBarrier();
    if t < 1 { dst[0] = row[0] + row[1]; } // HAZARD
}
