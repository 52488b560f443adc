#version 450
// Keeps the odd keys of each block of 256, in order: a Hillis-Steele scan with two buffers.
// groups: 4096,1,1
// buffer 0: u32 1048576 random
// buffer 1: u32 1048576 zero out
// buffer 2: u32 1 zero out
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint keys[]; };
layout(binding = 1) writeonly buffer Out { uint kept[]; };
layout(binding = 2) buffer Count { uint count; };
shared uint sums[2][256];
void main() {
    uint t = gl_LocalInvocationID.x, key = keys[gl_GlobalInvocationID.x], from = 0;
    sums[0][t] = key & 1;
    barrier();
    for (uint d = 1; d < 256; d *= 2, from ^= 1) {
        uint sum = sums[from][t];
        if (t >= d) sum += sums[from][t - d];
        sums[from ^ 1][t] = sum;
        barrier();
    }
    if ((key & 1) != 0) kept[gl_WorkGroupID.x * 256 + sums[from][t] - 1] = key;
    if (t == 255) atomicAdd(count, sums[from][t]);
}
