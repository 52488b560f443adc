// workgroupBarrier does not order storage.
// finding: data-race
@group(0) @binding(0) var<storage, read_write> scratch: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32) {
    scratch[t] = t; // HAZARD
    workgroupBarrier();
    // FIX storageBarrier();
    dst[t] = scratch[63 - t]; // HAZARD
}
