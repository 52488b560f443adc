// Each output is meant to be the mean of an input and its two neighbours. The last two are not.
@group(0) @binding(0) var<storage, read> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
var<workgroup> tile: array<f32, 16>;

fn at(i: i32) -> f32 {
    return tile[clamp(i, 0, 14)];
}

@compute @workgroup_size(16)
fn main(@builtin(local_invocation_index) i: u32) {
    tile[i] = src[i];
    workgroupBarrier();
    var sum = 0.0;
    for (var d = -1; d <= 1; d++) {
        sum += at(i32(i) + d);
    }
    dst[i] = sum / 3;
}
