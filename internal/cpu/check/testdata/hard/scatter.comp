#version 450
// Each word is written once, far from the one before.
// groups: 4096,1,1
// buffer 0: u32 1048576 zero out
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[uint(uint64_t(gl_GlobalInvocationID.x) * 648391 % data.length())] = gl_GlobalInvocationID.x; }
