// A histogram of bytes, with atomics on both kinds of memory.
var<immediate> n: u32;
@group(0) @binding(0) var<storage> words: array<u32>;
@group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>, 256>;
var<workgroup> counts: array<atomic<u32>, 256>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) t: u32, @builtin(global_invocation_id) g: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var i = g.x; i < n; i += groups.x * 256) {
        let word = words[i];
        for (var k = 0u; k < 4; k++) { atomicAdd(&counts[extractBits(word, 8 * k, 8)], 1); }
    }
    workgroupBarrier();
    atomicAdd(&bins[t], atomicLoad(&counts[t]));
}
