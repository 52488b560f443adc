#version 450
// Samples a texture once for each pixel, turned and slightly enlarged, and stores 8 bits of each channel.
layout(local_size_x = 16, local_size_y = 8) in;
layout(push_constant) uniform Push { uint width, height; };
layout(binding = 1) writeonly buffer Out { uint pixels[]; };
#if defined(volume)
layout(binding = 3) uniform sampler3D source;
#elif defined(cube)
layout(binding = 3) uniform samplerCube source;
#else
layout(binding = 3) uniform sampler2D source;
#endif
void main() {
    uvec2 id = gl_GlobalInvocationID.xy;
    if (id.x >= width || id.y >= height) return;
    vec2 p = vec2(id) / vec2(width, height), uv = mat2(0.83, 0.21, -0.19, 0.87) * p + 0.0371;
#if defined(volume)
    vec4 colour = textureLod(source, vec3(uv, p.x * p.y), 0);
#elif defined(cube)
    vec4 colour = textureLod(source, vec3(4 * uv - 2, 0.7), 0);
#elif defined(mips)
    vec4 colour = textureLod(source, uv, 0.1 + 3 * p.y);
#elif defined(gather)
    vec4 colour = textureGather(source, uv, 1);
#elif defined(upright)
    vec4 colour = textureLod(source, 0.77 * p, 0);
#else
    vec4 colour = textureLod(source, uv, 0);
#endif
    pixels[id.y * width + id.x] = packUnorm4x8(colour);
}
