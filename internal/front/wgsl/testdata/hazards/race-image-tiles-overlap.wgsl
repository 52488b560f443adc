// Tiles are 8 texels wide, but only 7 apart.
// groups: 2
// finding: data-race
@group(0) @binding(0) var image: texture_storage_2d<r32uint, write>;

@compute @workgroup_size(8, 8)
fn main(@builtin(local_invocation_id) l: vec3u, @builtin(workgroup_id) group: vec3u) {
    var step = 7u;
    // FIX step = 8;
    textureStore(image, vec2(group.x * step + l.x, l.y), vec4(group.x)); // HAZARD
}
