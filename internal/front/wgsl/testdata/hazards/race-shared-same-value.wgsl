// Every invocation raises the same flag.
// finding: data-race
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;
var<workgroup> flag: u32;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32) {
    // FIX if t == 0
    { flag = 1; } // HAZARD
    workgroupBarrier();
    dst[t] = flag;
}
