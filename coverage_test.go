package lockstep_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
)

func TestCoverage(t *testing.T) {
	const source = `@group(0) @binding(0) var<storage, read_write> words: array<u32>;
		fn triple(x: u32) -> u32 {
			return 3 * x; // 3
		}
		@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
			switch words[i] {
				case 1: {
					words[i] = triple(i); // 8
				}
				default: {
					words[i] = 9; // 11
				}
			}
			for (var k = 0u; k < words[4]; k++) {
				words[i] += k; // 15
			}
		}`
	for _, options := range []lockstep.Options{{}, {Check: true}, {Engine: lockstep.Interpreter}, {Check: true, Debug: lockstep.Debug{Specialize: lockstep.SpecializeAlways}}} {
		options.Coverage, options.Debug.Verify = new(lockstep.Coverage), true
		program := compileWGSL(t, source, options)
		expect := func(words []uint32, want ...int) {
			t.Helper()
			runOnWords(t, program, 1, words)
			var got []int
			for _, p := range options.Coverage.Points() {
				if p.Ran && slices.Contains([]int{3, 8, 11, 15}, p.Line) {
					got = append(got, p.Line)
				}
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%+v: lines %v ran, want %v", options, got, want)
			}
		}
		expect([]uint32{0, 0, 0, 0, 0}, 11)
		expect([]uint32{1, 1, 1, 1, 0}, 3, 8, 11)
		options.Coverage.Reset()
		expect([]uint32{0, 0, 0, 0, 2}, 11, 15)
	}
}

// A loop gathers its edges in registers, unless they are too many.
func TestCoverageOfALoopThatReturns(t *testing.T) {
	for _, cases := range []int{3, 40, 100} {
		var source strings.Builder
		for n := range cases {
			fmt.Fprintf(&source, "case %d: {\nwords[i] += k; }\n", n) // on line 2n + 3
		}
		options := lockstep.Options{Coverage: new(lockstep.Coverage), Debug: lockstep.Debug{Verify: true}}
		runOnWords(t, compileWGSL(t, `@group(0) @binding(0) var<storage, read_write> words: array<u32>;`+
			`@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { for (var k = i; k < 999; k += words[2]) { switch k {`+
			"\n"+source.String()+"default: {\nreturn; } } }\nwords[i] = 0; }", options), 1, []uint32{0, 0, 11})
		for _, p := range options.Coverage.Points() {
			n := (p.Line - 3) / 2
			if want := n == cases || n%11 < 2; p.Kind == lockstep.StatementPoint && p.Line > 1 && p.Line%2 == 1 && p.Ran != want {
				t.Errorf("of %d cases: got %+v", cases, p)
			}
		}
	}
}
