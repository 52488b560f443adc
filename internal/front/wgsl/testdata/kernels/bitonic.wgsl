// Bitonic sort of 512 keys a workgroup.
@group(0) @binding(0) var<storage, read_write> keys: array<u32>;
var<workgroup> run: array<u32, 512>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let base = group.x * 512;
    run[t] = keys[base + t];
    run[t + 256] = keys[base + t + 256];
    for (var size = 2u; size <= 512; size <<= 1) {
        for (var gap = size >> 1; gap > 0; gap >>= 1) {
            workgroupBarrier();
            let lo = 2 * t - (t & (gap - 1));
            let hi = lo + gap;
            let p = run[lo];
            let q = run[hi];
            if (p > q) == ((lo & size) == 0) {
                run[lo] = q;
                run[hi] = p;
            }
        }
    }
    workgroupBarrier();
    keys[base + t] = run[t];
    keys[base + t + 256] = run[t + 256];
}
