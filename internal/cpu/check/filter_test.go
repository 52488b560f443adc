package check

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// newExchange returns a program in which neighbours pass elements of one memory
// between barriers, most of them a subgroup's. It has at most a few faults, since
// any alarm would hide what else the filter lets through.
func newExchange(seed uint64) (*ir.Func, engine.Job) {
	r := rand.New(rand.NewPCG(seed, 5))
	f := ir.NewFunc("exchange", [3]uint32{[]uint32{8, 14, 16, 24}[r.IntN(4)], 1, 1}, 4<<r.IntN(3))
	f.AddRegion(ir.Region{Name: "buffer"})
	f.AddRegion(ir.Region{Name: "shared", Space: ir.Workgroup, Size: litmusBytes})
	g := &litmus{Builder: ir.NewBuilder(f), r: r, care: 7, chains: r.IntN(6) == 0}
	a := ir.Access{Size: pick[uint8](g, 4, 1), Flags: ir.Coherent | ir.NonPrivate, Scope: pick(g, ir.ScopeDevice, ir.ScopeSubgroup)}
	if a.Stride = uint32(a.Size); g.chains {
		a.Flags = ir.NonPrivate
	}
	local := f.Builtin(ir.LocalIndex)
	first, at := g.Op(ir.OpMul, f.Builtin(ir.GroupX), g.U32(pick[uint32](g, 32, 0))), g.place(&a, 0)
	sometimes := func(emit func()) {
		bound := g.U32(r.Uint32N(uint32(f.Invocations())))
		g.If(pick(g, g.Op(ir.OpEq, bound, bound), g.Op(ir.OpULt, local, bound), g.Op(ir.OpULt, bound, local), g.Op(ir.OpNe, bound, local)), emit, nil)
	}
	for range 2 + r.IntN(4) {
		g.Site = f.AddSite(ir.Site{Instruction: len(f.Sites)})
		near := []ir.Value{local, g.Op(ir.OpXor, local, g.U32(1+r.Uint32N(3)))}[r.IntN(2)]
		far := []ir.Value{g.Op(ir.OpXor, local, g.U32(4<<r.IntN(2))), g.Op(ir.OpSub, local, g.U32(1)), g.U32(0)}[r.IntN(3)]
		at.Index = g.Op(ir.OpAdd, g.Op(ir.OpAdd, first, g.U32(8)), pick(g, near, far))
		sometimes(func() {
			switch atomic := a; {
			case r.IntN(8) == 0 && a.Size == 4:
				atomic.Flags = ir.Atomic
				g.Atomic(ir.OpAdd, atomic, at, g.U32(1))
			case r.IntN(2) == 0:
				g.Load(a, at, 1)
			default:
				g.Store(a, at, local)
			}
		})
		switch r.IntN(10) {
		case 0:
		case 1:
			g.synchronize(ir.OpBarrier)
		default:
			sometimes(func() { g.synchronize(ir.OpSubgroupBarrier) })
		}
	}
	f.Body = g.Body
	return f, engine.Job{Groups: [3]uint32{1 + r.Uint32N(2), 1, 1}, Memory: [][]byte{nil, make([]byte, litmusBytes), nil}}
}

func TestFilterFollowsSubgroupBarriers(t *testing.T) {
	t.Parallel()
	clean, filtered := 0, 0
	for seed := range 1500 * *scale {
		f, job := newExchange(seed)
		strict := seed%2 == 0
		want := oracleRaces(t, f, cloneJob(job), strict)
		k := compile(f, Options{Rules: race.Rules{VulkanModel: true, Strict: strict}})
		r := mustRun(t, k, job)
		if got := racesIn(r.Findings); !maps.Equal(got, want) {
			t.Fatalf("seed %d: got races %v, want %v in\n%s", seed, got, want, f)
		}
		if len(want) == 0 {
			clean++
		}
		if len(want) == 0 && !slices.Contains(k.learnt.traced, true) {
			filtered++
		}
	}
	if filtered < clean*3/4 {
		t.Errorf("the filter clears only %d of %d race-free programs", filtered, clean)
	}
}

// Each case stores a word for each invocation, and after a subgroup barrier loads one.
func TestSubgroupBarriersOrderOnlyWhoMeets(t *testing.T) {
	for name, test := range map[string]struct {
		meets, loads, from string
		races              bool
	}{
		"neighbours":             {"ule 0, vid", "ule 0, vid", "xor vid, 1", false},
		"one lane is absent":     {"ne vid, 5", "ult vid, 32", "xor vid, 1", true},
		"one subgroup is absent": {"ult vid, 32", "ule 0, vid", "xor vid, 1", true},
		"a block reaches across": {"ule 0, vid", "ule 25, vid", "sub vid, 1", true},
	} {
		f := parse(t, fmt.Sprintf(`
			store 2, vid, 0, vid buffer stride=4
			vmeets:bool = %s
			if L1 vmeets {
				subgroupbarrier scope=subgroup semantics=acquire|release orders=buffer
			}
			vloads:bool = %s
			if L2 vloads {
				vfrom = %s
				v = load 2, vfrom, 0 buffer stride=4
			}`, test.meets, test.loads, test.from))
		r := mustRun(t, compile(f, Options{}), engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: [][]byte{nil, nil, make([]byte, 256)}})
		if len(r.Findings) > 0 != test.races || r.Runs > 1 != test.races {
			t.Errorf("%s: got %+v", name, r)
		}
	}
}
