package lockstep_test

import (
	"encoding/binary"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// TestEveryKindOfMemoryIsConfined tries indices whose byte offsets would wrap back inside, too.
func TestEveryKindOfMemoryIsConfined(t *testing.T) {
	const kinds, invocations = 14, 16
	testenv.Tool(t, "glslangValidator")
	tr := trial{shader: load(t, "testdata/bounds.comp"), request: data.Request{Auto: true}, groups: oneGroup}
	for kind := range uint64(kinds) {
		for _, far := range []uint64{2000, 1 << 30, 1 << 31, 1<<32 - 100} {
			for _, robust := range []bool{false, true} {
				tr.options = lockstep.Options{Robust: robust, Specialization: lockstep.Specialization{0: kind, 1: far}}
				tr.each(t, engines(), func(engine string, p *lockstep.Program, set *data.Set) {
					d := set.Dispatch(tr.groups)
					if result, err := p.Dispatch(t.Context(), d); err != nil || (len(result.Findings) == 0) != robust {
						t.Errorf("%s, kind %d, index %d, robust %t: error %v, findings %v", engine, kind, far, robust, err, result.Findings)
					}
					for i := range invocations {
						if got := binary.LittleEndian.Uint32(d.Bindings[0].Buffer[4*i:]); (got == 0) != (i%2 == 1) {
							t.Errorf("%s, kind %d, index %d: invocation %d reads %d", engine, kind, far, i, got)
						}
					}
				})
			}
		}
	}
}

// Code is made for whole uniform blocks and push constants, and again if one turns out short.
func TestShortParametersAreConfined(t *testing.T) {
	const source = `
		struct Pair { first: u32, second: u32 }
		var<immediate> pushed: Pair;
		@group(0) @binding(0) var<uniform> bound: Pair;
		@group(0) @binding(1) var<storage, read_write> sums: array<u32, 8>;
		@compute @workgroup_size(8)
		fn main(@builtin(local_invocation_index) i: u32) {
			var sum = pushed.first + bound.first;
			if i < pushed.first { sum += pushed.second; }
			if i < bound.first { sum += bound.second; }
			sums[i] = sum;
		}`
	for _, options := range engines() {
		p := compile(t, source, options)
		for _, c := range []struct {
			pushed, bound []uint32
			sum           uint32
			findings      int
		}{
			{[]uint32{1, 10}, []uint32{2, 100}, 113, 0},
			{[]uint32{1}, []uint32{2, 100}, 103, 1},
			{[]uint32{1, 10}, []uint32{2}, 13, 1},
			{[]uint32{0}, []uint32{0}, 0, 0}, // nothing reads past the end
			{[]uint32{1, 20}, []uint32{2, 200}, 223, 0},
		} {
			sums := make([]uint32, 8)
			result, err := p.Dispatch(t.Context(), &lockstep.Dispatch{Groups: oneGroup, Push: lockstep.Bytes(c.pushed), Bindings: []lockstep.Binding{
				{Binding: 0, Buffer: lockstep.Bytes(c.bound)}, {Binding: 1, Buffer: lockstep.Bytes(sums)},
			}})
			if err != nil || sums[0] != c.sum || len(result.Findings) != c.findings {
				t.Errorf("%s, %v: got %d, findings %v and error %v", p.Engine(), c, sums[0], result.Findings, err)
			}
		}
	}
}
