#version 450
// Loops whose trips differ from lane to lane.
layout(local_size_x = 16, local_size_y = 8) in;
layout(push_constant) uniform Push { uint width, height; };
layout(binding = 0) readonly buffer In { uvec2 operands[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

uint compute(uvec2 w) {
    uint n = 0;
#if defined(collatz)
    for (uint x = w.x % 200 + 1; x != 1; n++) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
#elif defined(euclid)
    for (w >>= 8; w.y != 0; n = w.x) w = uvec2(w.y, w.x % w.y);
#elif defined(chase)
    for (; (w.x & 7) != 0 && n < 40; n++) w.x = operands[(w.x >> 8) % 4096].y + n;
#elif defined(machine)
    for (uint code = w.x; code != 0; code >>= 3) {
        switch (code & 7) {
        case 0: continue;
        case 1: n += w.y; break;
        case 2: n ^= n >> 5; break;
        case 3: if (n % 16 == 1) return n; // falls through
        case 4: n *= 77; break;
        default: for (uint k = code & 3; k > 0; k--) n = n * 5 + k;
        }
    }
#elif defined(insertion)
    uint sorted[8];
    for (uint i = 0; i < 8; i++) {
        uint key = w.x = w.x * 747796405u + w.y, j = i;
        for (; j > 0 && sorted[j - 1] > key; j--) sorted[j] = sorted[j - 1];
        sorted[j] = key;
    }
    n = sorted[w.y % 8];
#endif
    return n;
}

void main() {
    uint i = gl_WorkGroupID.y * gl_NumWorkGroups.x * 128 + gl_WorkGroupID.x * 128 + gl_LocalInvocationIndex;
    if (i < width * height) results[i] = compute(operands[i]);
}
