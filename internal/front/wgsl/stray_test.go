package wgsl_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep"
)

// The buffer has a head of two elements, a word after it and four elements, for eight invocations.
const strayKernel = `
	struct Data { head: array<u32, 2>, after: u32, a: array<u32> }
	@group(0) @binding(0) var<storage, read_write> d: Data;
	var<workgroup> tile: array<u32, 8>;
	fn left(i: u32) -> u32 { return tile[i - 1]; }
	@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
		tile[i] = 10 + i;
		workgroupBarrier();
`

func TestStrayIndices(t *testing.T) {
	engines := []lockstep.Options{{Engine: lockstep.Interpreter}, {Check: true}}
	for _, isa := range lockstep.ISAs() {
		engines = append(engines, lockstep.Options{ISA: isa})
	}
	for _, c := range []struct {
		body       string
		want       []uint32
		run, check bool // whether there is a finding
	}{
		{"d.a[i] = i;", []uint32{1, 2, 3, 0, 1, 2, 3}, true, true},
		{"if i < 3 { d.head[i] = 9; }", []uint32{9, 9, 3, 4, 5, 6, 7}, true, true},
		{"var v = vec2(1u); v[i] = 0; if i == 2 { d.after = v.y; }", []uint32{1, 2, 1, 4, 5, 6, 7}, true, true},
		{"if i == 0 { d.after = d.a[i + 4] + 1; }", []uint32{1, 2, 1, 4, 5, 6, 7}, true, true},
		{"if i < 4 { d.a[i] = select(0, tile[i - 1] * 2, i > 0); }", []uint32{1, 2, 3, 0, 20, 22, 24}, false, false},
		{"if i < 4 { d.a[i] = select(0, left(i), i > 0); }", []uint32{1, 2, 3, 0, 10, 11, 12}, false, false},
		{"let v = d.a[i]; if i < 4 { d.a[i] = v + 1; }", []uint32{1, 2, 3, 5, 6, 7, 8}, false, false},
		{"var v = d.head[i]; if i >= 2 { v = 0; } if i < 4 { d.a[i] = v; }", []uint32{1, 2, 3, 1, 2, 0, 0}, false, false},
		{"_ = d.a[i];", []uint32{1, 2, 3, 4, 5, 6, 7}, false, false},
		{"if i < 4 { d.a[i] = select(0, tile[i - 1], i < 2); }", []uint32{1, 2, 3, 0, 10, 0, 0}, false, true},
		{"let v = d.a[i]; if i == 4 { d.after = v; }", []uint32{1, 2, 0, 4, 5, 6, 7}, false, true},
	} {
		s := load(t, "stray.wgsl", strayKernel+c.body+"}")
		for _, options := range engines {
			data := []uint32{1, 2, 3, 4, 5, 6, 7}
			findings := dispatch(t, compile(t, s, options), &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(data)}}})
			found := slices.ContainsFunc(findings, func(f lockstep.Finding) bool { return f.ID == "out-of-bounds" })
			if want := c.run || c.check && options.Check; found != want || len(findings) > 0 != want || !slices.Equal(data, c.want) {
				t.Errorf("%s with %+v: got %v and findings %v", c.body, options, data, findings)
			}
		}
	}
}

func TestRobustAndPortableModulesClamp(t *testing.T) {
	s := load(t, "stray.wgsl", strayKernel+"if i == 7 { d.a[i] = d.head[i]; } }")
	for _, p := range []*lockstep.Program{compile(t, s, lockstep.Options{Robust: true}), compile(t, portable(t, s), lockstep.Options{})} {
		if got := run(t, p, []uint32{1, 2, 3, 4, 5, 6, 7}); got[6] != 2 {
			t.Errorf("got %v", got)
		}
	}
}
