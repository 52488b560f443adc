package check

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

// newSteered returns a program whose branches, loops and early exits test a word of
// workgroup memory. In workgroup 1 that holds fill, or is unset if fill is negative.
func newSteered(t *testing.T, seed uint64, fill int64) *ir.Func {
	r := rand.New(rand.NewPCG(seed, 11))
	f := ir.NewFunc("steered", [3]uint32{4, 1, 1}, 4)
	out, table := f.AddRegion(ir.Region{Name: "out"}), f.AddRegion(ir.Region{Name: "table"})
	shared, slots := f.AddRegion(ir.Region{Name: "shared", Space: ir.Workgroup, Size: 16}), f.AddRegion(ir.Region{Name: "slots", Space: ir.Workgroup, Size: 16})
	private := f.AddRegion(ir.Region{Name: "private", Space: ir.Private, Size: 16})
	b, local := ir.NewBuilder(f), f.Builtin(ir.LocalIndex)
	at := func(region ir.RegionID, index ir.Value) ir.Address {
		return ir.Address{Region: b.U32(uint32(region)), Index: index, Offset: b.U32(0)}
	}
	word := func(space ir.Space) ir.Access { return ir.Access{Space: space, Size: 4, Stride: 4} }
	group := f.Builtin(ir.GroupX)
	b.If(b.Op(ir.OpOr, b.Bool(fill >= 0), b.Op(ir.OpNe, group, b.U32(1))), func() {
		b.Store(word(ir.Workgroup), at(shared, local), b.Op(ir.OpSelect, b.Op(ir.OpEq, group, b.U32(1)), b.U32(uint32(fill)), group))
	}, nil)
	result := at(out, b.Op(ir.OpAdd, local, b.Op(ir.OpMul, group, b.U32(8))))
	b.Store(word(ir.Workgroup), at(slots, local), local)
	b.Emit(ir.OpReset, uint64(private))
	b.Store(word(ir.Private), at(private, b.U32(0)), local, local, local, local)
	unset, vars := b.Load(word(ir.Workgroup), at(shared, local), 1)[0], []ir.Var{f.NewVar(ir.B32), f.NewVar(ir.B32), f.NewVar(ir.B32)}
	variable := func() ir.Value { return b.Get(vars[r.IntN(len(vars))]) }
	index := func() ir.Value {
		return []ir.Value{local, b.U32(0), b.U32(1), b.U32(2), b.Op(ir.OpAnd, variable(), b.U32(3)), b.Op(ir.OpAnd, unset, b.U32(1))}[r.IntN(6)]
	}
	element := func() ir.Address { return at(private, index()) }
	own := func() ir.Value {
		switch r.IntN(9) {
		case 0, 1:
			return b.Load(word(ir.Private), element(), 1)[0]
		case 2:
			return b.Load(word(ir.Buffer), at(table, index()), 1)[0]
		case 3:
			return b.Load(word(ir.Workgroup), at(slots, local), 1)[0]
		}
		return variable()
	}
	changed := func() ir.Value { return b.Op(ir.OpAdd, own(), b.U32(1+r.Uint32N(3))) }
	test := func() ir.Value {
		return b.Op([]ir.Op{ir.OpULt, ir.OpSLe}[r.IntN(2)], []ir.Value{unset, local, own()}[r.IntN(3)], b.U32(1+r.Uint32N(3)))
	}
	both := func() ir.Value {
		first, decides := test(), b.Bool(r.IntN(2) == 0)
		second := func() []ir.Value {
			return []ir.Value{b.Op(ir.OpULt, []ir.Value{unset, local}[r.IntN(2)], b.U32(4+r.Uint32N(2)-4*r.Uint32N(2)))}
		}
		return b.Choose(first, second, func() []ir.Value { return []ir.Value{decides} })[0]
	}
	output := func() { b.Store(ir.Access{Size: 4, Stride: 4, Disp: 16}, result, changed()) }
	var statements func(around []*ir.Instr, depth int)
	statements = func(around []*ir.Instr, depth int) {
		for range 1 + r.IntN(3) {
			switch n := r.IntN(23); {
			case n < 4 && depth < 3:
				b.If([]func() ir.Value{test, test, both}[r.IntN(3)](), func() { statements(around, depth+1) }, []func(){nil, func() { statements(around, depth+1) }}[r.IntN(2)])
			case n < 6 && depth < 3:
				b.Block(func(block *ir.Instr) { statements(append(around, block), depth+1) })
			case n < 8 && depth < 3:
				count := f.NewVar(ir.B32)
				b.Set(count, b.U32(0))
				b.Loop(func(loop *ir.Instr) {
					b.If(b.Op(ir.OpULt, local, b.Get(count)), func() { b.Exit(loop) }, nil)
					b.Set(count, b.Op(ir.OpAdd, b.Get(count), b.U32(1)))
					statements(append(around, loop), depth+1)
				})
			case n < 12 && len(around) > 0:
				target := around[r.IntN(len(around))]
				if target.Op == ir.OpLoop && r.IntN(2) == 0 {
					b.If(test(), func() { b.Repeat(target) }, nil)
				} else {
					b.If(test(), func() { b.Exit(target) }, nil)
				}
			case n < 13:
				b.Store(ir.Access{Space: ir.Workgroup, Size: 1 << r.IntN(3), Stride: 4}, at(slots, local), changed())
			case n < 17:
				b.Set(vars[r.IntN(len(vars))], changed())
			case n < 20:
				b.Store(word(ir.Private), element(), changed())
			case n < 22:
				b.If(test(), func() {
					b.Set(vars[r.IntN(len(vars))], changed())
					b.If(b.Op(ir.OpULt, b.U32(2+r.Uint32N(3)), local), output, nil)
				}, nil)
			default:
				output()
			}
		}
	}
	for range 3 {
		statements(nil, 0)
	}
	b.Store(word(ir.Buffer), result, own())
	f.Body = b.Body
	if err := opt.Run(f, opt.Options{Target: opt.Checker, Verify: true}); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestABranchIsReportedIfAnyOutputCanDependOnIt(t *testing.T) {
	t.Parallel()
	run := func(k *Kernel) (Result, []byte) {
		out := make([]byte, 3*32)
		return mustRun(t, k, jobOf(3, out, []byte{3, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0})), out
	}
	programs, matters, spared, speculated := 200**scale, uint64(0), uint64(0), uint64(0)
	for seed := range programs {
		f := newSteered(t, seed, -1)
		want, first := run(replayOnly(f, Options{}))
		got, out := run(compile(newSteered(t, seed, -1), Options{}))
		switch {
		case !reflect.DeepEqual(got.Findings, want.Findings) || !bytes.Equal(out, first):
			t.Fatalf("seed %d: got %+v and %v, want %+v and %v in\n%s", seed, got, out, want, first, f)
		case len(want.Findings) > 0:
			matters++
			continue
		case got.Replayed:
			speculated++
		case got.Runs > 1:
			spared++
		}
		for _, fill := range []int64{0, 1, 2, 3, 4, 1 << 31} {
			if _, out := run(replayOnly(newSteered(t, seed, fill), Options{})); !bytes.Equal(out, first) {
				t.Fatalf("seed %d has no finding, but gives %v, or %v if the word is %d, in\n%s", seed, first, out, fill, f)
			}
		}
	}
	if min(matters, spared, speculated) < programs/8 {
		t.Errorf("of %d programs, %d have a finding, %d are cleared by instrumented code and %d by the replay, which tests one verdict too little",
			programs, matters, spared, speculated)
	}
}

// Only the last workgroup has idle lanes. Each run adds one to the words of the others.
func TestOnlyWorkgroupsWithAlarmsForPoisonAreReplayed(t *testing.T) {
	const groups, live = 8, 500
	eachEngine(t, func(t *testing.T, isa jit.ISA) {
		for _, stored := range []int{live, live + 1} {
			f := parse(t, fmt.Sprintf(`region 3 "tile" workgroup size=256
				vlive:bool = ult vid, %d
				if L1 vlive {
					store 3, local.index, 0, 1 workgroup stride=4
				}
				vown = load 3, local.index, 0 workgroup stride=4
				vtaken:bool = ne vown, 0
				if L2 vtaken {
					vstores:bool = ult vid, %d
					if L3 vstores {
						vold = load 2, vid, 0 buffer size=1 stride=1
						vnew = add vold, 1
						store 2, vid, 0, vnew buffer size=1 stride=1
					}
				}`, live, stored))
			k, want := compileFor(isa, f, Options{}), append(bytes.Repeat([]byte{1}, live), make([]byte, 64*groups-live)...)
			var progress atomic.Uint64
			out := make([]byte, len(want))
			job := jobOf(groups, nil, out)
			job.Progress = &progress
			// A harmless kernel runs to notice poison, to follow it, and once it has been cleared.
			if r := mustRun(t, k, job); len(r.Findings) != stored-live || r.Runs != 3-len(r.Findings) || !bytes.Equal(out, want) || progress.Load() != groups {
				t.Errorf("if %d lanes store: got %+v after %d workgroups, and %v", stored, r, progress.Load(), out)
			}
		}
	})
}

// Each lane reads at an unset index, and none stores what it read.
func TestRobustnessExcusesAnUnsetIndexWithNoReplay(t *testing.T) {
	const body = `region 3 "rows" workgroup size=256
		vrow = load 3, local.index, 0 workgroup stride=4
		v = load 1, vrow, 0 buffer stride=4 class=buffer
		vlive:bool = ult vid, groups.y
		vshown = select vlive, 1, v
		if L1 vlive {
			store 2, vid, 0, vshown buffer stride=4
		}`
	for robustness, findings := range map[ir.Classes]int{0: 1, ir.ClassBuffer: 0} {
		r := mustRun(t, compile(parse(t, body), Options{Robustness: robustness}), jobOf(1, make([]byte, 4), make([]byte, 4)))
		if len(r.Findings) != findings || r.Replayed != (findings > 0) {
			t.Errorf("with robustness %v: got %+v", robustness, r)
		}
	}
}
