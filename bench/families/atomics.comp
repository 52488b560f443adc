#version 450
#extension GL_EXT_shader_atomic_float : require
// Atomics whose addresses differ from lane to lane, mostly at random.
// Their order decides where a result goes, and nothing else.
layout(local_size_x = 16, local_size_y = 8) in;
layout(push_constant) uniform Push { uint width, height; };
layout(binding = 0) readonly buffer In { uvec2 operands[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };
#if defined(add_float) || defined(row_sum)
layout(binding = 2) buffer Table { float table[]; };
#else
layout(binding = 2) coherent buffer Table { uint table[]; }; // two words for each invocation
#endif
shared uint local[256];

void main() {
    uint t = gl_LocalInvocationIndex, i = gl_WorkGroupID.y * gl_NumWorkGroups.x * 128 + gl_WorkGroupID.x * 128 + t;
    uvec2 w = operands[i];
    uint place = w.x % (width * height);
#if defined(add)
    atomicAdd(table[place], w.y);
#elif defined(add_float)
    atomicAdd(table[place], float(w.y % 16));
#elif defined(maximum)
    atomicMax(table[place / 16], w.y);
#elif defined(rank)
    results[i] = atomicAdd(table[place / 16], 1);
#elif defined(hash_insert)
    for (uint at = 2 * place; atomicCompSwap(table[at], 0, w.y | 1) != 0;) at = (at + 1) % (2 * width * height);
#elif defined(row_sum)
    atomicAdd(table[i / 200], float(w.y % 16));
#elif defined(queues)
    results[i] = atomicAdd(table[w.x % 6], 1);
#elif defined(swap_loop) || defined(swap_row_sum)
#if defined(swap_row_sum)
    place = i / 200;
#endif
    for (uint old = table[place], seen; (seen = atomicCompSwap(table[place], old, floatBitsToUint(uintBitsToFloat(old) + w.y % 16))) != old;) old = seen;
#else
    local[t] = local[t + 128] = 0;
    barrier();
#if defined(shared_rank)
    uint ranks = 0;
    for (int k = 0; k < 4; k++) ranks += atomicAdd(local[w.x >> 8 * k & 255], 1);
    barrier();
    atomicAdd(local[0], ranks);
#elif defined(shared_maximum)
    for (int k = 0; k < 4; k++) atomicMax(local[w.x >> 8 * k & 255], w.y);
#elif defined(shared_insert)
    for (uint at = w.x % 256; atomicCompSwap(local[at], 0, w.y | 1) != 0;) at = (at + 1) % 256;
#endif
    barrier();
    table[2 * i] = local[t];
    table[2 * i + 1] = local[t + 128];
#endif
}
