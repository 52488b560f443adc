// The last workgroup runs past the end of the buffer.
// groups: 11
// finding: out-of-bounds
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;

@compute @workgroup_size(100)
fn main(@builtin(global_invocation_id) g: vec3u) {
    // FIX if g.x >= arrayLength(&dst) { return; }
    dst[g.x] = 1; // HAZARD
}
