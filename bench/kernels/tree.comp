#version 450
// Blelloch scan whose size is a push constant, so that no loop unrolls.
// groups: 2048,1,1
// push: 512
// buffer 0: u32 1048576 random out
layout(local_size_x = 256) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) buffer Data { uint data[]; };
shared uint tree[512];
void main() {
    uint t = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * n, gap = 1;
    tree[2 * t] = data[base + 2 * t];
    tree[2 * t + 1] = data[base + 2 * t + 1];
    for (uint busy = n / 2; busy > 0; busy /= 2, gap *= 2) {
        barrier();
        if (t < busy) tree[gap * (2 * t + 2) - 1] += tree[gap * (2 * t + 1) - 1];
    }
    if (t == 0) tree[n - 1] = 0;
    for (uint busy = 1; busy < n; busy *= 2) {
        gap /= 2;
        barrier();
        if (t < busy) {
            uint left = gap * (2 * t + 1) - 1, right = gap * (2 * t + 2) - 1, x = tree[left];
            tree[left] = tree[right];
            tree[right] += x;
        }
    }
    barrier();
    data[base + 2 * t] = tree[2 * t];
    data[base + 2 * t + 1] = tree[2 * t + 1];
}
