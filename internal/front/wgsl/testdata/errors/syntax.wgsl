struct Particle { at: vec2f; speed: vec2f }

fn mix_up(a: u32, b: u32) -> u32 {
    let c = a + b
    u32 d = c;
    let e = a & b == 0;
    for (var i = 0; i < 4; ++i) {}
    var filter = 1;
    let g = a > b ? a : b;
    retrun c;
}
