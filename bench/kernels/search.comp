#version 450
// Walks a random tree of 65536 nodes for each of 262144 hashed keys: dependent gathers.
// groups: 2048,1,1
// push: 65536
// buffer 0: u32 65536 random
// buffer 1: u32 262144 zero out
layout(local_size_x = 128) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) readonly buffer Tree { uint nodes[]; };
layout(binding = 1) writeonly buffer Out { uint leaves[]; };
uint hash(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}
void main() {
    uint key = hash(gl_GlobalInvocationID.x), node = 1;
    while (node < n) node = 2 * node + (key < nodes[node] ? 0 : 1);
    leaves[gl_GlobalInvocationID.x] = node;
}
