#version 450
// Loops and barriers of every kind, one chosen by KIND. See loops_test.go.
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 160) in;
layout(constant_id = 0) const int KIND = 0;
layout(binding = 0) coherent buffer State { uint flag, lock, count; uint cells[]; };
layout(binding = 1) volatile buffer Watched { uint watched[]; };
layout(binding = 2, r32ui) coherent uniform uimage2D picture;
shared uint signal, turn, relay[2];

void endless(uint i) {
  switch (KIND) {
  case 0: for (;;) {}
  case 1: for (;;) barrier();
  case 2: while (i == 77) {} break;
  case 3: while (atomicAdd(flag, 0) == 0) {} break;
  case 4: do { if (i == 3) continue; subgroupBarrier(); } while (subgroupAny(true)); break;
  case 5: if (i < 32) while (atomicOr(signal, 0) == 0) {} barrier(); break;
  case 6: for (uint a = 0; a < ~0u; a++) for (uint b = 2 * i; b != 1; b += 2) cells[i] += a * b; break;
  case 7: for (;;) cells[100000 + i]++;
  case 8: for (uint64_t k = 0; k != 1; k += 2) cells[i] = uint(k >> 32); break;
  }
}

// The first invocation waits for the last, or each subgroup or workgroup for another.
void waiting(uint i) {
  bool first = i == 0, last = i == 159;
  switch (KIND) {
  case 100: if (first) while (atomicOr(signal, 0) == 0) {} if (last) atomicOr(signal, 1); break;
  case 101: if (first) while (watched[0] == 0) {} if (last) watched[0] = 1; break;
  case 102: if (first) while (flag == 0) memoryBarrierBuffer(); if (last) flag = 1; break;
  case 103: if (first) while (signal == 0) memoryBarrierShared(); if (last) signal = 1; break;
  case 104:
    if (first) while (imageLoad(picture, ivec2(0)).x != 77) memoryBarrierImage();
    if (last) imageStore(picture, ivec2(0), uvec4(77));
    break;
  case 105: // what is seen reaches the exit through other memory
    if (first) do atomicMax(turn, atomicOr(signal, 0)); while (turn == 0);
    if (last) atomicOr(signal, 1);
    break;
  case 106:
    if (subgroupElect()) {
      while (atomicOr(turn, 0) != gl_NumSubgroups - 1 - gl_SubgroupID) {}
      atomicAdd(turn, 1);
    }
    break;
  case 107:
    for (bool done = false; !done;) {
      if (atomicCompSwap(lock, 0, 1) == 0) { done = true; atomicExchange(lock, 0); }
    }
    break;
  case 108:
    if (first) while (atomicOr(count, 0) != gl_WorkGroupID.x) {}
    barrier();
    if (last) atomicAdd(count, 1);
    break;
  case 109:
    for (uint k = 0;; k ^= 1) {
      if (first) relay[k] = atomicOr(count, 0);
      barrier();
      if (relay[k] == gl_WorkGroupID.x) break;
    }
    if (last) atomicAdd(count, 1);
    break;
  }
}

void diverging(uint i) {
  switch (KIND) {
  case 200: if (i < 128) barrier(); break;
  case 201: if (i == 70) return; barrier(); break;
  case 202: if (i >= 128) return; barrier(); break;
  case 203: for (uint k = 0; k <= i / 128; k++) barrier(); break;
  case 204: if (i < 128) barrier(); else barrier(); break;
  case 205: for (uint k = 0; k < 2; k++) if (k == i / 128) barrier(); break;
  }
}

void main() {
  uint i = gl_LocalInvocationIndex;
  if (i == 0) signal = turn = 0;
  barrier();
  endless(i);
  waiting(i);
  diverging(i);
}
