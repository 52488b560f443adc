#version 450
// Half the invocations index far outside one kind of memory, chosen by KIND. See bounds_test.go.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 16) in;
layout(constant_id = 0) const int KIND = 0;
layout(constant_id = 1) const uint FAR = 0;
layout(buffer_reference) buffer Words { uint words[]; };
layout(binding = 0) buffer Results { uint results[16]; uint tail[]; };
layout(binding = 1) uniform Uniforms { uvec4 uniforms[2]; };
layout(binding = 2) buffer Buffers { uint words[]; } buffers[2];
layout(binding = 3, r32ui) uniform uimage2D images[2];
layout(binding = 4) uniform usamplerBuffer texels;
layout(push_constant) uniform Push { Words address; uint pushed[3]; };
shared uint group[16];
uint own[16];
const uint table[4] = uint[4](1, 2, 3, 4);

// A store outside is dropped, so reading it back must give zero as well.
uint access(uint i, uint x) {
  uint local[16];
  uvec3 vector = uvec3(1);
  switch (KIND) {
  case 0: return uniforms[x].y;
  case 1: return pushed[x];
  case 2: group[x + i] = 1; return group[x + i];
  case 3: local[x + i] = 1; return local[x + i];
  case 4: own[x + i] = 1; return own[x + i];
  case 5: return table[x];
  case 6: vector[x] = 7; return vector[x];
  case 7: atomicAdd(tail[x + i], 1); return tail[x + i];
  case 8: buffers[nonuniformEXT(x)].words[i] = 1; return buffers[nonuniformEXT(x)].words[i];
  case 9: return imageAtomicAdd(images[nonuniformEXT(x)], ivec2(i, 0), 1);
  case 10: imageStore(images[1], ivec2(i, x), uvec4(1)); return imageLoad(images[1], ivec2(i, x)).x;
  case 11: return texelFetch(texels, int(x)).x;
  case 12: address.words[x + i] = 1; return address.words[x + i];
  }
  return Words(uint64_t(address) + (uint64_t(x) << 32)).words[0];
}

void main() {
  uint i = gl_LocalInvocationIndex;
  results[i] = access(i, i % 2 * FAR);
}
