#version 450
// One word in every 16 is written.
// groups: 1024,1,1
// buffer 0: u32 4194304 zero out
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[16 * gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x; }
