// Each entry point is a pair of kernels that do the same amount of work, in the way that `worse` picks.
// An invocation has one element of src and one of dst, and the number of workgroups is a power of two.
@id(0) override worse = false;
@group(0) @binding(0) var<storage, read> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
var<workgroup> tile: array<f32, 33 * 32>;

// Sums down the columns of a tile whose rows are 32 or 33 words long.
@compute @workgroup_size(256)
fn padding(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    let pitch = select(33u, 32u, worse);
    for (var y = i / 32; y < 32; y += 8) {
        tile[y * pitch + i % 32] = src[id.x] + f32(y);
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var k = 0u; k < 8; k++) {
        sum += tile[i % 32 * pitch + (i / 32 + 3 * k) % 32];
    }
    dst[id.x] = sum;
}

// Reads workgroup memory at a stride of three words, or of four.
@compute @workgroup_size(256)
fn shared_stride(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    for (var k = i; k < 1024; k += 256) {
        tile[k] = src[id.x] + f32(k);
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var k = 0u; k < 32; k++) {
        sum += tile[(i * select(3u, 4u, worse) + 5 * k) % 1024];
    }
    dst[id.x] = sum;
}

// Copies a matrix of 256 columns along its rows, or down its columns.
@compute @workgroup_size(256)
fn buffer_stride(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) rows: vec3u) {
    let i = select(id.x, id.x % rows.x * 256 + id.x / rows.x, worse);
    dst[i] = src[i];
}

// Takes one of two long branches, by subgroup or by lane.
@compute @workgroup_size(256)
fn branches(@builtin(global_invocation_id) id: vec3u) {
    var x = src[id.x];
    if select(id.x / 32, id.x, worse) % 2 == 0 {
        for (var k = 0; k < 128; k++) {
            x = x * x * 0.25 + 0.5;
        }
    } else {
        for (var k = 0; k < 128; k++) {
            x = (x + 1) * (0.5 - x * 0.125);
        }
    }
    dst[id.x] = x;
}

// Gives the long loops of a workgroup to one subgroup, or to every eighth lane.
@compute @workgroup_size(256)
fn trip_counts(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    var x = src[id.x];
    let trips = select(8, 256, select(i < 32, i % 8 == 0, worse));
    for (var k = 0; k < trips; k++) {
        x = x * x * 0.25 + 0.5;
    }
    dst[id.x] = x;
}
