// A tree sum in workgroup memory.
@group(0) @binding(0) var<storage> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
var<workgroup> part: array<f32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) t: u32, @builtin(global_invocation_id) g: vec3u, @builtin(workgroup_id) group: vec3u) {
    part[t] = src[g.x];
    workgroupBarrier();
    for (var s = 128u; s > 0; s >>= 1) {
        if t < s { part[t] += part[t + s]; }
        workgroupBarrier();
    }
    if t == 0 { sums[group.x] = part[0]; }
}
