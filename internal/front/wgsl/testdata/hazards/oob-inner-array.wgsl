// An index leaves its row, though not the whole array.
// finding: out-of-bounds
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;
var<workgroup> tile: array<array<u32, 4>, 4>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) t: u32) {
    var x = t + 1;
    // FIX x %= 4;
    dst[t] = tile[0][x]; // HAZARD
}
