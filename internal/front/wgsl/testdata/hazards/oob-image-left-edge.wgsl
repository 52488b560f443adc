// A filter reads to the left of the first column.
// finding: out-of-bounds
@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) t: u32) {
    var x = i32(t) - 1;
    // FIX x = max(x, 0);
    dst[t] = textureLoad(image, vec2(x, 0), 0).r; // HAZARD
}
