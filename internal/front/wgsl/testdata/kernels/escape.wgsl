// Mandelbrot escape counts.
var<immediate> n: u32;
@group(0) @binding(0) var<storage, read_write> counts: array<u32>;

// WGSL has no `precise`. lockstep fuses only a product that is added directly.
fn rounded(x: f32) -> f32 { return -(-x); }

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) g: vec3u) {
    let c = vec2f(g.xy) * (3.0 / 1024.0) - vec2(2.0, 1.5);
    var z = vec2f();
    var k = 0u;
    for (; k < 256; k++) {
        let xx = rounded(z.x * z.x);
        let yy = rounded(z.y * z.y);
        if xx + yy > 4.0 { break; }
        z = vec2(xx - yy, rounded(2.0 * z.x * z.y)) + c;
    }
    counts[g.y * n + g.x] = k;
}
