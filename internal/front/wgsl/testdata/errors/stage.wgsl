@fragment
fn shade() -> @location(0) vec4f { return vec4(1); }
