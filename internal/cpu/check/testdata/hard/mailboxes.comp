#version 450
// Each invocation of the first half releases one word behind its own flag, and one of the second half acquires it.
// groups: 4096,1,1
// buffer 0: u32 524288 zero out
// buffer 1: u32 524288 zero
layout(local_size_x = 256) in;
layout(binding = 0) coherent buffer Mail { uint mail[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
void main() {
    uint boxes = gl_NumWorkGroups.x * 128, at = gl_GlobalInvocationID.x % boxes;
    if (gl_GlobalInvocationID.x < boxes) {
        mail[at] = at;
        memoryBarrierBuffer();
        atomicExchange(flags[at], 1);
    } else {
        while (atomicOr(flags[at], 0) == 0) {}
        memoryBarrierBuffer();
        mail[at] *= 3;
    }
}
