// The softmax of each row of 64 numbers, with one workgroup a row.
@group(0) @binding(0) var<storage, read> scores: array<f32>;
@group(0) @binding(1) var<storage, read_write> weights: array<f32>;

var<workgroup> row: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) column: u32) {
    row[column] = scores[id.x];
    workgroupBarrier();
    var largest = row[0];
    for (var i = 1; i < 64; i++) {
        largest = max(largest, row[i]);
    }
    var sum = 0.0;
    for (var i = 0; i < 64; i++) {
        sum += exp(row[i] - largest);
    }
    weights[id.x] = exp(row[column] - largest) / sum;
}
