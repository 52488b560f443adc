#version 450
// A blur in place.
// groups: 4096,1,1
// buffer 0: u32 1048576 random
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint id = gl_GlobalInvocationID.x;
    if (id == 0 || id == data.length() - 1) return;
    uint left = data[id - 1];
    uint right = data[id + 1];
    data[id] = (left + right) / 2;
}
