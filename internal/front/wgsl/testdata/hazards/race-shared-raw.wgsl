// A slot is read while its owner may still be writing it.
// finding: data-race
@group(0) @binding(0) var<storage> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
var<workgroup> row: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32) {
    row[t] = src[t]; // HAZARD
    // FIX workgroupBarrier();
    dst[t] = row[63 - t]; // HAZARD
}
