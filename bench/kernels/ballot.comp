#version 450
#extension GL_KHR_shader_subgroup_ballot : require
// Counts the keys below a threshold with one atomic a subgroup, and marks them.
// groups: 8192,1,1
// push: 2097152
// buffer 0: u32 2097152 random
// buffer 1: u32 2097152 zero out
// buffer 2: u32 8192 zero out
layout(local_size_x = 256) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) readonly buffer In { uint keys[]; };
layout(binding = 1) writeonly buffer Out { uint marks[]; };
layout(binding = 2) buffer Count { uint counts[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= n) return;
    bool keep = keys[i] < 0x40000000u;
    uvec4 votes = subgroupBallot(keep);
    if (subgroupElect()) atomicAdd(counts[gl_WorkGroupID.x], subgroupBallotBitCount(votes));
    if (keep) marks[i] = keys[i] >> 3;
}
