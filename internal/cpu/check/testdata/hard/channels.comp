#version 450
// Three bytes of every pixel are inverted, one at a time.
// groups: 4096,1,1
// buffer 0: u32 1048576 zero out
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 256) in;
layout(binding = 0) buffer Pixels { uint8_t data[]; };
void main() {
    for (uint c = 0; c < 3; c++) data[4 * gl_GlobalInvocationID.x + c] ^= uint8_t(255);
}
