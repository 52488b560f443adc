#version 450
// A sum in one dispatch: the workgroup that counts itself last adds up the sums of all.
// groups: 4096,1,1
// buffer 0: u32 1048576 random
// buffer 1: u32 4096 zero out
// buffer 2: u32 4096 zero out
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) coherent buffer Sums { uint sums[]; };
layout(binding = 2) coherent buffer Out { uint finished, total; };
shared uint row[256];
shared bool last;
uint reduce(uint i, uint x) {
    row[i] = x;
    barrier();
    for (uint step = 128; step > 0; step /= 2) {
        if (i < step) row[i] += row[i + step];
        barrier();
    }
    return row[0];
}
void main() {
    uint i = gl_LocalInvocationIndex, sum = reduce(i, src[gl_GlobalInvocationID.x]);
    if (i == 0) {
        sums[gl_WorkGroupID.x] = sum;
        memoryBarrierBuffer();
        last = atomicAdd(finished, 1) == gl_NumWorkGroups.x - 1;
        memoryBarrierBuffer();
    }
    barrier();
    if (!last) return;
    memoryBarrierBuffer();
    sum = 0;
    for (uint g = i; g < gl_NumWorkGroups.x; g += 256) sum += sums[g];
    sum = reduce(i, sum);
    if (i == 0) total = sum;
}
