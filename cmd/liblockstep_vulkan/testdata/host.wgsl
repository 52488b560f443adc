@group(0) @binding(0) var<storage, read_write> data: array<atomic<u32>>;

// Halves numbers, which a processor that flushes to zero would lose.
@compute @workgroup_size(64) fn halve(@builtin(global_invocation_id) id: vec3u) {
  atomicStore(&data[id.x], bitcast<u32>(0.5 * bitcast<f32>(atomicLoad(&data[id.x]))));
}

@compute @workgroup_size(1) fn count() { atomicAdd(&data[0], 1u); }

@compute @workgroup_size(1) fn endless() { while atomicLoad(&data[0]) == 0u {} }

var<workgroup> last: u32;
@compute @workgroup_size(2) fn race(@builtin(local_invocation_index) i: u32) {
  last = i;
  atomicAdd(&data[0], last);
}
