package lockstep_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/limits"
)

func compileWGSL(t *testing.T, source string, options lockstep.Options) *lockstep.Program {
	t.Helper()
	shader := must(lockstep.Parse(t.Context(), "k.wgsl", []byte(source), lockstep.LoadOptions{}))
	program := must(shader.Compile(t.Context(), options))
	t.Cleanup(func() { program.Close() })
	return program
}

func runOnWords(t *testing.T, program *lockstep.Program, groups int, words []uint32) lockstep.Result {
	return must(program.Dispatch(t.Context(), &lockstep.Dispatch{
		Groups: [3]uint32{uint32(groups), 1, 1}, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(words)}},
	}))
}

func TestWorkgroupsMeet(t *testing.T) {
	const source = `
		@group(0) @binding(0) var<storage, read_write> words: array<atomic<u32>>;
		var<workgroup> own: u32;
		@compute @workgroup_size(40)
		fn main(@builtin(workgroup_id) g: vec3u, @builtin(num_workgroups) n: vec3u, @builtin(local_invocation_index) i: u32) {
			for (var round = 1u; round <= 2; round++) {
				if i == 0 {
					own += g.x;
					atomicAdd(&words[0], 1);
					while atomicLoad(&words[0]) < round * n.x {}
				}
				workgroupBarrier();
			}
			atomicStore(&words[1 + g.x], own);
		}`
	for _, c := range []struct {
		lockstep.Options
		groups int
	}{
		{lockstep.Options{Threads: 1}, limits.ResidentWorkgroups},
		{lockstep.Options{Threads: 3}, 100},
		{lockstep.Options{Threads: 1, Engine: lockstep.Interpreter}, 50},
		{lockstep.Options{Threads: 2, Check: true}, 9},
		{lockstep.Options{Order: 1}, 9},
	} {
		words := make([]uint32, 1+c.groups)
		findings := runOnWords(t, compileWGSL(t, source, c.Options), c.groups, words).Findings
		for g, word := range words[1:] {
			if word != uint32(2*g) {
				t.Fatalf("%+v: workgroup %d gave %d", c, g, word)
			}
		}
		if warns := len(findings) == 1 && findings[0].Warning && strings.Contains(findings[0].Message, "does not promise"); warns != c.Check {
			t.Errorf("%+v: got %v", c, findings)
		}
	}
}

func TestWaitingWarnsWithAThreadForEachWorkgroup(t *testing.T) {
	for _, read := range []string{"atomicLoad(&count)", "atomicOr(&count, 0)", "atomicMax(&count, 1)", "atomicCompareExchangeWeak(&count, 2, 2).old_value"} {
		program := compileWGSL(t, `
			@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
			@compute @workgroup_size(1) fn main() {
				atomicAdd(&count, 1);
				while `+read+` < 2 {}
			}`, lockstep.Options{Threads: 2, Check: true})
		for range 20 {
			if found := runOnWords(t, program, 2, []uint32{0}).Findings; len(found) != 1 || !strings.Contains(found[0].Message, "does not promise") {
				t.Fatalf("%s: got %v", read, found)
			}
		}
	}
}

func TestEachOrderRunsEveryInvocationOnce(t *testing.T) {
	const source = `
		struct Log { count: atomic<u32>, ids: array<u32> }
		@group(0) @binding(0) var<storage, read_write> log: Log;
		@compute @workgroup_size(12) fn main(@builtin(global_invocation_id) id: vec3u) {
			if id.x % 4 == 0 { log.ids[atomicAdd(&log.count, 1)] = id.x / 4; }
		}`
	var logs [][]uint32
	for order := range uint64(4) {
		words := make([]uint32, 1+21)
		runOnWords(t, compileWGSL(t, source, lockstep.Options{Order: order, Threads: 1, SubgroupSize: 4}), 7, words)
		log := words[1:]
		if sorted := slices.Compact(slices.Sorted(slices.Values(log))); len(sorted) != 21 || sorted[20] != 20 {
			t.Errorf("order %d ran %v", order, log)
		}
		if slices.ContainsFunc(logs, func(other []uint32) bool { return slices.Equal(log, other) }) || order == 1 && log[0] != 20 {
			t.Errorf("order %d is %v, after %v", order, log, logs)
		}
		logs = append(logs, log)
	}
}
