#version 450
// Single bytes, scattered by workgroups of one invocation.
// groups: 1024,1024,1
// buffer 0: u32 262144 zero out
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint8_t data[]; };
void main() {
    uint id = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    data[id * 389 % data.length()] = uint8_t(id);
}
