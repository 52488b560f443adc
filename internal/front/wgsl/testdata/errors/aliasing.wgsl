fn swap(a: ptr<function, u32>, b: ptr<function, u32>) {
    let old = *a;
    *a = *b;
    *b = old;
}

@compute @workgroup_size(1)
fn main() {
    var pair = array(1u, 2u);
    swap(&pair[0], &pair[1]);
}
