enable subgroups;
var<workgroup> flag: u32;

fn synchronize() { workgroupBarrier(); }

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32) {
    let early = t >= 32;
    if early { return; }
    synchronize();
}

@compute @workgroup_size(64)
fn other() {
    while flag == 0 { _ = subgroupAdd(1); }
}
