// y = a*x + y, with a guard for the tail.
var<immediate> n: u32;
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) g: vec3u) {
    if g.x < n { y[g.x] = 2.5 * x[g.x] + y[g.x]; }
}
