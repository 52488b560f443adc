#version 450
// Neighbours swap words through a buffer, between subgroup barriers.
// groups: 4096,1,1
// buffer 0: u32 1048576 zero out
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 256) in;
layout(binding = 0) coherent buffer Data { uint data[]; };
void main() {
    uint id = gl_GlobalInvocationID.x;
    data[id] = id;
    subgroupBarrier();
    uint other = data[id ^ 1];
    subgroupBarrier();
    data[id] = other;
}
