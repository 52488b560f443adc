package check

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

const (
	sprawlBytes = 4 * pageBytes
	aliasRegion = 3
)

// sprawling is a few accesses of any width, near the edge of a page, through either of two bindings.
func (g *litmus) sprawling() {
	for range 1 + g.r.IntN(3) {
		g.Site = g.F.AddSite(ir.Site{Instruction: len(g.F.Sites)})
		a := ir.Access{Class: ir.ClassBuffer, Flags: ir.Coherent | ir.NonPrivate, Size: 4, Stride: 4}
		a.Scope, a.Disp = pick(g, ir.ScopeDevice, ir.ScopeWorkgroup), pageBytes*(1+g.r.Uint32N(2))-32*g.r.Uint32N(4)
		count := 1
		if g.r.IntN(8) >= g.care {
			a.Size, count = 1<<g.r.IntN(4), 1+g.r.IntN(4)
			a.Stride, a.Disp = uint32(a.Size)*(1+g.r.Uint32N(4)), a.Disp-uint32(a.Size)*g.r.Uint32N(4)
		}
		local := g.F.Builtin(ir.LocalIndex)
		global := g.Op(ir.OpAdd, local, g.Op(ir.OpMul, g.F.Builtin(ir.GroupX), g.U32(16)))
		index := []ir.Value{local, global, global, g.Op(ir.OpXor, global, g.U32(1<<g.r.IntN(5)))}[g.r.IntN(4)]
		at := ir.Address{Region: g.U32(pick[uint32](g, 1, aliasRegion)), Index: index, Offset: g.U32(0)}
		if g.r.IntN(2) == 0 {
			g.Load(a, at, count)
			continue
		}
		value := []ir.Value{global, g.U32(7)}[g.r.IntN(2)]
		if a.Size == 8 {
			value = g.F.Const(ir.B64, g.r.Uint64N(2))
		}
		g.Store(a, at, slices.Repeat([]ir.Value{value}, count)...)
	}
}

// newSprawl returns a litmus program, and a way to make fresh memory for it.
func newSprawl(seed uint64) (*ir.Func, func() *engine.Job) {
	f, job := buildLitmus(seed, (*litmus).sprawling)
	f.AddRegion(ir.Region{Name: "alias"})
	return f, func() *engine.Job {
		buffer := bytes.Repeat([]byte{0, 0, 0, 0, 1, 2, 3, 4}, sprawlBytes/8)
		return &engine.Job{Groups: job.Groups, Threads: 1, Memory: [][]byte{nil, buffer, nil, buffer[[]int{0, 32, 4, 6}[seed%4]:]}}
	}
}

func TestOverlappingAccessesMatchTheOracle(t *testing.T) {
	t.Parallel()
	for seed := range 400 * *scale {
		f, newJob := newSprawl(seed)
		job, unchecked := newJob(), newJob()
		want := oracleRaces(t, f, *unchecked, false)
		r := mustRun(t, compile(f, Options{Rules: race.Rules{VulkanModel: true}}), *job)
		if got := racesIn(r.Findings); !maps.Equal(got, want) {
			t.Fatalf("seed %d: got races %v, want %v in\n%s", seed, got, want, f)
		}
		if r.Replayed && !reflect.DeepEqual(job.Memory, unchecked.Memory) {
			t.Fatalf("seed %d: checking changed the result", seed)
		}
	}
}
