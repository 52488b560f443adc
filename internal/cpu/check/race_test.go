package check

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/ir/opt"
	"github.com/lockstep/lockstep/internal/testing/randprog"
	"github.com/lockstep/lockstep/spirv"
)

var scale = flag.Uint64("scale", 1, "multiplies the number of random programs")

func describeByInstruction(s ir.Site) diag.Note {
	return diag.Note{Position: diag.Position{Line: lineOf(s)}}
}

func cloneJob(job engine.Job) engine.Job {
	job.Memory = slices.Clone(job.Memory)
	for i, memory := range job.Memory {
		job.Memory[i] = bytes.Clone(memory)
	}
	return job
}

// compile prepares f for one of the engines that this machine has, picked by its size.
func compile(f *ir.Func, o Options) *Kernel {
	isas := append(jit.Available(), jit.None)
	return compileFor(isas[f.NumValues()%len(isas)], f, o)
}

func compileFor(isa jit.ISA, f *ir.Func, o Options) *Kernel {
	o.Describe = describeByInstruction
	verify := flag.Lookup("test.bench").Value.String() == ""
	o.Generate = func(f *ir.Func, _ func() *ir.Func) (engine.Kernel, error) {
		if isa == jit.None {
			err := opt.Run(f, opt.Options{Target: opt.Interpreter, Verify: verify})
			return interp.Compile(f), err
		}
		if err := opt.Run(f, opt.Options{Target: opt.JIT, Verify: verify}); err != nil {
			return nil, err
		}
		return jit.Compile(f, jit.Options{ISA: isa, Verify: verify})
	}
	return Compile(f, o)
}

func mustRun(t testing.TB, k *Kernel, job engine.Job) Result {
	t.Helper()
	result, err := k.Run(t.Context(), &job)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func mustCheck(t *testing.T, f *ir.Func, job engine.Job, o Options) []diag.Diagnostic {
	t.Helper()
	k := compile(f, o)
	defer k.Close()
	return mustRun(t, k, job).Findings
}

func racesIn(findings []diag.Diagnostic) map[pair]bool {
	races := make(map[pair]bool)
	for _, d := range findings {
		if d.ID != string(diag.DataRace) {
			continue
		}
		// The other access comes after the calls that led to this one.
		other := slices.IndexFunc(d.Related, func(n diag.Note) bool { return n.Message[:3] != "in " })
		races[pairOf(d.Line, d.Related[other].Line)] = true
	}
	return races
}

// lowerModule returns a kernel for target, and its memory with buffers by binding.
func lowerModule(t testing.TB, module *spirv.Module, subgroupSize int, target opt.Target, buffers [][]byte, push []byte) (*ir.Func, [][]byte) {
	t.Helper()
	ix, err := spirv.NewIndex(module)
	if err != nil {
		t.Fatal(err)
	}
	m, err := lower.Specialize(ix, nil)
	if err != nil {
		t.Fatal(err)
	}
	r, err := m.Lower(lower.Options{Entry: ix.EntryPoints[0].Function, SubgroupSize: uint32(subgroupSize), Check: target == opt.Checker})
	if err != nil {
		t.Fatal(err)
	}
	if err := opt.Run(r.Func, opt.Options{Target: target}); err != nil {
		t.Fatal(err)
	}
	memory := r.NewMemory(nil)
	for _, b := range r.Bindings {
		memory[b.Region] = buffers[b.Binding]
	}
	if r.PushConstants != 0 {
		memory[r.PushConstants] = push
	}
	r.Measure(memory)
	return r.Func, memory
}

func lowerRandom(t *testing.T, seed uint64, o randprog.Options) (*ir.Func, engine.Job) {
	t.Helper()
	p := randprog.Generate(seed, o)
	f, memory := lowerModule(t, p.Module, p.SubgroupSize, opt.Checker, p.Buffers, p.Push)
	return f, engine.Job{Groups: p.Groups, Memory: memory}
}

func TestRaceFreeProgramsRaiseNothing(t *testing.T) {
	for seed := range 200 * *scale {
		f, job := lowerRandom(t, seed, randprog.Options{})
		if r := mustRun(t, compile(f, Options{Rules: race.Rules{Strict: seed%2 == 0}}), job); r.Replayed {
			t.Fatalf("seed %d: %+v", seed, r)
		}
	}
}

// A version of the code shares the first one's table of traps.
func TestInstrumentingAgainGivesTheSameFunction(t *testing.T) {
	for seed := range 30 * *scale {
		f, job := lowerRandom(t, seed, randprog.Options{})
		k := compile(f, Options{})
		k.learnt.propagate = seed%2 == 0
		generate := k.options.Generate
		k.options.Generate = func(f *ir.Func, remake func() *ir.Func) (engine.Kernel, error) {
			if f.String() != remake().String() {
				t.Errorf("seed %d: it differs", seed)
			}
			return generate(f, remake)
		}
		mustRun(t, k, job)
	}
}

// dropBarrier turns the n-th barrier of f, counting round, into a fence.
func dropBarrier(f *ir.Func, n int) {
	var barriers []*ir.Instr
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Op == ir.OpBarrier {
			barriers = append(barriers, in)
		}
	})
	if len(barriers) > 0 {
		barriers[n%len(barriers)].Op = ir.OpFence
	}
}

func TestDroppedBarriersMatchTheOracle(t *testing.T) {
	t.Parallel()
	tried, racy := 0, 0
	for seed := range 120 * *scale {
		f, job := lowerRandom(t, seed, randprog.Options{Statements: 30, DropBarrier: seed%4 == 0})
		if f.Invocations() > 32 {
			continue // the oracle is cubic in this
		}
		dropBarrier(f, int(seed/4))
		// The oracle wants the coherence that GLSL450 implies to be spelt out.
		ir.Walk(f.Body, func(in *ir.Instr) {
			if in.Op.IsAccess() && in.Access.Flags&ir.Atomic == 0 {
				a := *in.Access
				a.Flags, a.Scope = a.Flags|ir.Coherent|ir.NonPrivate, ir.ScopeWorkgroup
				in.Access = &a
			}
		})
		want := oracleRaces(t, f, cloneJob(job), false)
		if got := racesIn(mustCheck(t, f, job, Options{Rules: race.Rules{VulkanModel: true}})); !maps.Equal(got, want) {
			t.Fatalf("seed %d: got races %v, want %v", seed, got, want)
		}
		tried, racy = tried+1, racy+min(len(want), 1)
	}
	if racy < tried/3 {
		t.Errorf("only %d of %d programs race", racy, tried)
	}
}

// litmus builds short programs that are mostly synchronisation, right and wrong.
type litmus struct {
	*ir.Builder
	r *rand.Rand
	// care is how many times in eight a choice is the one that synchronises most.
	care int
	// chains says that accesses are seldom coherent, and that semantics make them available and visible.
	chains bool
	// plain emits a load or a store.
	plain func(*litmus)
}

const litmusBytes = 512

func pick[T any](g *litmus, best T, others ...T) T {
	if g.r.IntN(8) < g.care {
		return best
	}
	return others[g.r.IntN(len(others))]
}

func (g *litmus) ordering(best ir.Semantics) ir.Access {
	a := ir.Access{
		Scope:     pick(g, ir.ScopeDevice, ir.ScopeWorkgroup, ir.ScopeSubgroup),
		Semantics: best & pick(g, best, 0, ir.Acquire, ir.Release),
		Classes:   pick(g, ir.ClassBuffer|ir.ClassWorkgroup|ir.ClassImage, ir.ClassBuffer, ir.ClassWorkgroup),
	}
	if g.chains && a.Semantics&ir.Release != 0 && g.r.IntN(2) == 0 {
		a.Semantics |= ir.MakeAvailable
	}
	if g.chains && a.Semantics&ir.Acquire != 0 && g.r.IntN(2) == 0 {
		a.Semantics |= ir.MakeVisible
	}
	return a
}

func (g *litmus) place(a *ir.Access, index ir.Value) ir.Address {
	region := uint32(1)
	if a.Class = ir.ClassBuffer; g.r.IntN(2) == 0 {
		a.Space, a.Class, region = ir.Workgroup, ir.ClassWorkgroup, 2
	}
	return ir.Address{Region: g.U32(region), Index: index, Offset: g.U32(0)}
}

// crowded is a narrow access to the first few words of either memory.
func (g *litmus) crowded() {
	a := ir.Access{Size: pick[uint8](g, 4, 1, 2, 4), Scope: pick(g, ir.ScopeDevice, ir.ScopeWorkgroup, ir.ScopeSubgroup)}
	a.Flags = pick(g, ir.Coherent|ir.NonPrivate, ir.Coherent|ir.NonPrivate, ir.NonPrivate, 0)
	if g.chains {
		a.Flags, a.Scope = []ir.Flags{ir.NonPrivate, ir.NonPrivate | ir.Coherent}[g.r.IntN(2)], ir.ScopeSubgroup+ir.Scope(g.r.IntN(2))
	}
	a.Stride, a.Disp = uint32(a.Size), pick[uint32](g, 32, 0, 36)
	local := g.F.Builtin(ir.LocalIndex)
	index := []ir.Value{
		g.U32(0), local, local, g.Op(ir.OpXor, local, g.U32(1<<g.r.IntN(3))), g.F.Builtin(ir.GroupX),
		g.Op(ir.OpAdd, local, g.Op(ir.OpMul, g.F.Builtin(ir.GroupX), g.U32(16))),
	}[g.r.IntN(6)]
	at, count := g.place(&a, index), pick(g, 1, 1, 2)
	if g.r.IntN(2) == 0 {
		g.Load(a, at, count)
	} else {
		g.Store(a, at, slices.Repeat([]ir.Value{local}, count)...)
	}
}

func (g *litmus) atomic() {
	op := g.r.IntN(5)
	a := g.ordering([]ir.Semantics{ir.Acquire, ir.Release, ir.Acquire | ir.Release}[min(op, 2)] & ir.Semantics(g.r.IntN(2)*3))
	a.Size, a.Stride, a.Flags = 4, 4, ir.Atomic
	if op >= 2 {
		// A release sequence goes only through atomics that are mutually ordered, and the checker does not ask.
		a.Scope = ir.ScopeDevice
	}
	switch at := g.place(&a, g.U32(pick[uint32](g, 0, 1, 8))); op {
	case 0:
		g.Load(a, at, 1)
	case 1:
		g.Store(a, at, g.U32(1))
	case 2:
		g.Atomic(ir.CompareExchange, a, at, g.U32(1), g.U32(g.r.Uint32N(2)))
	default:
		g.Atomic(ir.OpAdd, a, at, g.U32(1))
	}
}

func (g *litmus) synchronize(op ir.Op) {
	a := g.ordering(ir.Acquire | ir.Release)
	g.Emit(op, 0).Access = &a
}

func (g *litmus) statement(converged bool) {
	g.Site = g.F.AddSite(ir.Site{Instruction: len(g.F.Sites)})
	switch n := g.r.IntN(12); {
	case n < 3:
		g.plain(g)
	case n < 5:
		g.atomic()
	case n < 6:
		g.synchronize(ir.OpFence)
	case n < 7:
		g.synchronize(ir.OpSubgroupBarrier)
	case n < 9 && converged:
		g.synchronize(ir.OpBarrier)
	case converged:
		g.some()
	default:
		g.statement(false)
	}
}

// some has a few statements done by one invocation, one workgroup or both.
func (g *litmus) some() {
	test := func(b ir.Builtin, n int) ir.Value { return g.Op(ir.OpEq, g.F.Builtin(b), g.U32(uint32(g.r.IntN(n)))) }
	local, group := test(ir.LocalIndex, g.F.Invocations()), test(ir.GroupX, 3)
	g.If(pick(g, g.Op(ir.OpAnd, local, group), local, local, group), func() {
		for range 1 + g.r.IntN(4) {
			g.statement(false)
		}
	}, nil)
}

func newLitmus(seed uint64) (*ir.Func, engine.Job) { return buildLitmus(seed, (*litmus).crowded) }

func buildLitmus(seed uint64, plain func(*litmus)) (*ir.Func, engine.Job) {
	r := rand.New(rand.NewPCG(seed, 4))
	f := ir.NewFunc("litmus", [3]uint32{[]uint32{1, 2, 6, 8, 16}[r.IntN(5)], 1, 1}, 4<<r.IntN(2))
	f.AddRegion(ir.Region{Name: "buffer"})
	f.AddRegion(ir.Region{Name: "shared", Space: ir.Workgroup, Size: litmusBytes})
	g := &litmus{Builder: ir.NewBuilder(f), r: r, care: 3 + r.IntN(5), chains: r.IntN(3) == 0, plain: plain}
	statements := func() {
		for range 2 + r.IntN(9) {
			g.statement(true)
		}
	}
	if r.IntN(3) > 0 {
		statements()
	} else {
		loop := g.Emit(ir.OpLoop, 0, g.U32(0))
		loop.Params = []ir.Value{f.NewValue(ir.B32, loop)}
		loop.Body = g.Nested(func() {
			statements()
			g.If(g.Op(ir.OpEq, loop.Params[0], g.U32(1)), func() { g.Exit(loop) }, nil)
			g.Repeat(loop, g.U32(1))
		})
	}
	f.Body = g.Body
	return f, engine.Job{Groups: [3]uint32{1 + r.Uint32N(3), 1, 1}, Memory: [][]byte{nil, make([]byte, litmusBytes), nil}, Threads: 1}
}

func TestSynchronisationMatchesTheOracle(t *testing.T) {
	t.Parallel()
	programs, racy := 2500**scale, uint64(0)
	for seed := range programs {
		f, job := newLitmus(seed)
		strict, unchecked := seed%2 == 0, cloneJob(job)
		want := oracleRaces(t, f, unchecked, strict)
		r := mustRun(t, compile(f, Options{Rules: race.Rules{VulkanModel: true, Strict: strict}}), job)
		if got := racesIn(r.Findings); !maps.Equal(got, want) {
			t.Fatalf("seed %d: got races %v, want %v in\n%s", seed, got, want, f)
		}
		// Only a replay is sure to do the atomics in the oracle's order.
		if r.Replayed && !reflect.DeepEqual(job.Memory, unchecked.Memory) {
			t.Fatalf("seed %d: checking changed the result", seed)
		}
		racy += uint64(min(len(want), 1))
	}
	if racy < programs/4 || racy > programs*3/4 {
		t.Errorf("%d of %d programs race, which tests one verdict too little", racy, programs)
	}
}

func TestReportDoesNotDependOnThreads(t *testing.T) {
	findings := 0
	for seed := range 30 * *scale {
		f, job := lowerRandom(t, seed, randprog.Options{DropBarrier: true, OutOfBounds: seed%2 == 0})
		job.Threads = 1
		want := mustCheck(t, f, cloneJob(job), Options{})
		job.Threads = 4
		if got := mustCheck(t, f, job, Options{}); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
		findings += len(want)
	}
	if findings < 30 {
		t.Errorf("only %d findings were compared", findings)
	}
}

// Every workgroup reads a word, some then release, and the last acquires from those and writes it.
func TestOneSilentReaderIsARace(t *testing.T) {
	const groups, everyone = 5, 1<<4 - 1
	for releasers := range everyone + 1 {
		f := parse(t, fmt.Sprintf(`
			vleader:bool = eq local.index, 0
			if L1 vleader {
				v = load 2, 0, 0 buffer flags=coherent
				vbit = shr %d, group.x
				vlow = and vbit, 1
				vreleases:bool = eq vlow, 1
				if L2 vreleases {
					vcount = atomic add 1, 0, 0, 1 buffer flags=atomic scope=device semantics=release orders=buffer
				}
				vlast:bool = eq group.x, %d
				if L3 vlast {
					vseen = load 1, 0, 0 buffer flags=atomic scope=device semantics=acquire orders=buffer
					store 2, 0, 0, v buffer flags=coherent
				}
			}`, releasers, groups-1))
		job := engine.Job{Groups: [3]uint32{groups, 1, 1}, Memory: [][]byte{nil, make([]byte, 4), make([]byte, 4)}}
		if findings := mustCheck(t, f, job, Options{}); len(findings) > 0 != (releasers != everyone) {
			t.Errorf("releasers %04b: got %+v", releasers, findings)
		}
	}
}
