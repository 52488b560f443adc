// The bounding box of the centres of boxes.
var<immediate> count: u32;
@group(0) @binding(0) var<storage> boxes: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> hulls: array<vec4u>;
struct Centre { at: vec2f, index: u32 }
var<workgroup> centres: array<Centre, 1024>;
var<workgroup> edge: array<atomic<u32>, 4>;

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    if t < 4 { atomicStore(&edge[t], select(0u, 0xffffffff, t < 2)); }
    for (var i = t; i < count; i += 32) {
        let box = boxes[group.x * count + i];
        centres[i] = Centre((box.xy + box.zw) * 0.5, i);
    }
    workgroupBarrier();
    var hull = centres[0].at.xyxy;
    for (var i = t; i < count; i += 32) {
        hull = vec4(min(hull.xy, centres[i].at), max(hull.zw, centres[i].at));
    }
    let bits = bitcast<vec4u>(hull);
    atomicMin(&edge[0], bits.x);
    atomicMin(&edge[1], bits.y);
    atomicMax(&edge[2], bits.z);
    atomicMax(&edge[3], bits.w);
    workgroupBarrier();
    if t == 0 {
        hulls[group.x] = vec4(atomicLoad(&edge[0]), atomicLoad(&edge[1]), atomicLoad(&edge[2]), atomicLoad(&edge[3]));
    }
}
