@compute @workgroup_size(64)
fn main() {
    let i = gl_GlobalInvocationID.x;
    let v = uvec2(1, 2);
    _ = lerp(0.0, 1.0, 0.5);
    barrier();
}
