#version 450
// 3x3 box blur of an RGBA8 image with clamped edges.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0, rgba8) readonly uniform image2D src;
layout(binding = 1, rgba8) writeonly uniform image2D dst;
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy), last = imageSize(src) - 1;
    vec4 sum = vec4(0);
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) sum += imageLoad(src, clamp(p + ivec2(dx, dy), ivec2(0), last));
    imageStore(dst, p, sum / 9.0);
}
