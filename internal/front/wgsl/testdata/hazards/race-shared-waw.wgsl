// Each slot is written in two rounds, by different invocations.
// finding: data-race
@group(0) @binding(0) var<storage> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
var<workgroup> row: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32) {
    row[t] = src[t]; // HAZARD
    // FIX workgroupBarrier();
    row[63 - t] = t; // HAZARD
    workgroupBarrier();
    dst[t] = row[t];
}
