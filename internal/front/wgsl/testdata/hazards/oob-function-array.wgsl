// A loop goes one step too far, which WGSL would clamp.
// finding: out-of-bounds
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) t: u32) {
    var history: array<u32, 4>;
    for (var i = 0u; i <= 4; i++) {
        // FIX if i == 4 { break; }
        history[i] = t + i; // HAZARD
    }
    dst[t] = history[t];
}
