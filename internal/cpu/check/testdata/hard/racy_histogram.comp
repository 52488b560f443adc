#version 450
// A histogram with a fence where it needs atomics: few words, and very many accesses to each.
// groups: 4096,1,1
// buffer 0: u32 1048576 random
// buffer 1: u32 1024 zero
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint keys[]; };
layout(binding = 1) coherent buffer Bins { uint bins[]; };
void main() {
    bins[keys[gl_GlobalInvocationID.x] % 256] += 1;
    memoryBarrierBuffer();
}
