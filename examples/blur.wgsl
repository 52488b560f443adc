// Averages each pixel with its neighbours, repeating the edge.
@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba8unorm, write>;

override radius: i32 = 1;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(dst)) {
        return;
    }
    let last = vec2i(textureDimensions(src)) - 1;
    var sum = vec4f();
    for (var y = -radius; y <= radius; y++) {
        for (var x = -radius; x <= radius; x++) {
            sum += textureLoad(src, clamp(vec2i(id.xy) + vec2i(x, y), vec2i(), last), 0);
        }
    }
    let side = f32(2 * radius + 1);
    textureStore(dst, id.xy, sum / (side * side));
}
