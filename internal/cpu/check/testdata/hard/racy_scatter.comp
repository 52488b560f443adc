#version 450
// Two invocations of different workgroups write each word, in no order of address.
// groups: 8192,1,1
// buffer 0: u32 1048576 zero
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint id = gl_GlobalInvocationID.x, n = data.length();
    data[id % n * 389 % n] = id;
}
