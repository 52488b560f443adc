#version 450
// Two workgroups race in their own memory, and then count into a large table after a fence.
// groups: 8,1,1
// buffer 0: u32 262144 zero out
layout(local_size_x = 256) in;
layout(binding = 0) buffer Table { uint counts[]; };
shared uint tile[256];
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = i;
    barrier();
    tile[i] = tile[255 - i];
    for (uint at = gl_GlobalInvocationID.x; gl_WorkGroupID.x < 2 && at < counts.length(); at += 512) {
        groupMemoryBarrier();
        atomicAdd(counts[at], 1);
    }
}
