#version 450
// One byte in every 16 is written.
// groups: 4096,1,1
// buffer 0: u32 4194304 zero out
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint8_t data[]; };
void main() { data[16 * gl_GlobalInvocationID.x] = uint8_t(gl_GlobalInvocationID.x); }
