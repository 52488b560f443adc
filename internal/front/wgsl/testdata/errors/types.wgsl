struct Particle { position: vec2f, velocity: vec2f }
@group(0) @binding(0) var<storage> particles: array<Particle>;
@group(0) @binding(1) var image: texture_2d_array<f32>;
var<workgroup> total: atomic<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let speed = lenght(particles[id.x].velocity);
    let twice = speed * 2; // no second message about speed
    let at = particles[id.x].positon;
    particles[id.x].velocity = vec2();
    let count: f32 = id.x;
    let step = 0.5f;
    step += 1;
    _ = clamp(id.x, 0.0, 1.0);
    _ = id.x * step;
    _ = textureLoad(image, id.xy, 0);
    total++;
}
