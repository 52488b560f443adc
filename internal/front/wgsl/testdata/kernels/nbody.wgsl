// Gravity between all pairs of bodies, tiled through workgroup memory.
var<immediate> n: u32;
@group(0) @binding(0) var<storage> bodies: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> pull: array<vec4f>;
var<workgroup> tile: array<vec4f, 128>;

@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) t: u32, @builtin(global_invocation_id) g: vec3u) {
    let me = bodies[g.x].xyz;
    var sum = vec3f();
    for (var base = 0u; base < n; base += 128) {
        tile[t] = bodies[base + t];
        workgroupBarrier();
        for (var k = 0u; k < 128; k++) {
            let d = tile[k].xyz - me;
            let r = inverseSqrt(dot(d, d) + 0.01);
            sum += d * (tile[k].w * r * r * r);
        }
        workgroupBarrier();
    }
    pull[g.x] = vec4(sum / f32(n), 0);
}
