package check

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// relayGroups is the most workgroups of a relay, enough to fill two levels of a clock.
const relayGroups = 80

// newRelay returns a program in which many workgroups, nearly all alike, pass words on
// behind flags. The last acquires a few of those, to see what it learns of each word.
func newRelay(seed uint64) (*ir.Func, engine.Job) {
	r := rand.New(rand.NewPCG(seed, 6))
	f := ir.NewFunc("relay", [3]uint32{1 + r.Uint32N(2), 1, 1}, 4)
	f.AddRegion(ir.Region{Name: "words"})
	f.AddRegion(ir.Region{Name: "flags"})
	g := &litmus{Builder: ir.NewBuilder(f), r: r, care: 7, chains: r.IntN(4) == 0}
	groups := 2 + r.Uint32N([]uint32{20, 20, relayGroups - 1}[r.IntN(3)])
	group, local := f.Builtin(ir.GroupX), f.Builtin(ir.LocalIndex)
	is := func(v ir.Value, n uint32) ir.Value { return g.Op(ir.OpEq, v, g.U32(n)) }
	// Each workgroup has two words and two flags.
	ownBut := func(back uint32) ir.Value {
		lane := []ir.Value{local, g.U32(0)}[seed%2]
		return g.Op(ir.OpAdd, g.Op(ir.OpMul, g.Op(ir.OpSub, group, g.U32(back)), g.U32(2)), lane)
	}
	anywhere := func() ir.Value { return g.U32(r.Uint32N(2 * groups)) }
	mostly := func(emit func()) {
		odd := r.Uint32N(groups)
		g.If(pick(g, is(local, 0), g.Op(ir.OpNe, group, g.U32(odd)), is(g.Op(ir.OpAnd, group, g.U32(1)), 0), g.Op(ir.OpEq, group, group)), emit, nil)
	}
	flag := func(s ir.Semantics, index ir.Value) (ir.Access, ir.Address) {
		a := g.ordering(s)
		a.Class, a.Size, a.Stride, a.Flags, a.Scope = ir.ClassBuffer, 4, 4, ir.Atomic, ir.ScopeDevice
		return a, ir.Address{Region: g.U32(2), Index: index, Offset: g.U32(0)}
	}
	acquire := func(index ir.Value) {
		a, at := flag(ir.Acquire, index)
		g.Load(a, at, 1)
	}
	access := func(index ir.Value, writes bool) {
		g.Site = f.AddSite(ir.Site{Instruction: len(f.Sites)})
		a := ir.Access{Class: ir.ClassBuffer, Size: 4, Stride: 4, Flags: ir.Coherent | ir.NonPrivate, Scope: ir.ScopeDevice}
		if g.chains {
			a.Flags = ir.NonPrivate
		}
		if at := (ir.Address{Region: g.U32(1), Index: index, Offset: g.U32(0)}); writes {
			g.Store(a, at, group)
		} else {
			g.Load(a, at, 1)
		}
	}
	perhapsMeet := func() {
		if r.IntN(3) == 0 {
			g.synchronize(ir.OpBarrier)
		}
	}
	common, counts := anywhere(), r.IntN(3) == 0
	link := func() {
		if !counts {
			back := pick[uint32](g, 1, 2, 3)
			g.If(g.Op(ir.OpULe, g.U32(back), group), func() { mostly(func() { acquire(ownBut(back)) }) }, nil)
		}
		for range 1 + r.IntN(2) {
			perhapsMeet()
			mostly(func() { access(ownBut(0), true) })
			mostly(func() { access(common, false) })
			if r.IntN(3) == 0 {
				g.If(is(group, r.Uint32N(groups)), func() { g.synchronize(ir.OpFence) }, nil)
			}
			perhapsMeet()
			mostly(func() {
				if counts {
					a, at := flag(ir.Release, g.U32(0))
					g.Atomic(ir.OpAdd, a, at, g.U32(1))
				} else {
					a, at := flag(ir.Release, pick(g, ownBut(0), g.Op(ir.OpXor, ownBut(0), g.U32(1))))
					g.Store(a, at, g.U32(1))
				}
			})
		}
	}
	g.If(is(group, groups), func() {
		for range 3 {
			acquire([]ir.Value{g.U32(0), g.U32(2 * (groups - 1)), anywhere(), anywhere()}[r.IntN(4)])
			access(common, true)
			for range 4 {
				access(anywhere(), false)
			}
		}
	}, link)
	f.Body = g.Body
	const size = 8 * (relayGroups + 1)
	return f, engine.Job{Groups: [3]uint32{groups + 1, 1, 1}, Memory: [][]byte{nil, make([]byte, size), make([]byte, size)}, Threads: 1}
}

func TestRelaysMatchTheOracle(t *testing.T) {
	t.Parallel()
	for seed := range 400 * *scale {
		f, job := newRelay(seed)
		want := oracleRaces(t, f, cloneJob(job), false)
		if got := racesIn(mustCheck(t, f, job, Options{Rules: race.Rules{VulkanModel: true}})); !maps.Equal(got, want) {
			t.Fatalf("seed %d: got races %v, want %v in\n%s", seed, got, want, f)
		}
	}
}

// Some of five workgroups read a word, and each releases its own flag. The fifth has
// first acquired those of the two before it. A sixth acquires some, and writes the word.
func TestEachOfManyReadersCounts(t *testing.T) {
	acquire := func(name string, flags int) (text string) {
		for group := range 5 {
			if flags>>group&1 != 0 {
				text += fmt.Sprintf("v%s%d = load 1, %[2]d, 0 buffer stride=4 flags=atomic scope=device semantics=acquire orders=buffer\n", name, group)
			}
		}
		return text
	}
	const fifth, beforeFifth = 0b10000, 0b01100
	for readers := range 1 << 5 {
		for acquired := range 1 << 5 {
			f := parse(t, fmt.Sprintf(`
				vleader:bool = eq local.index, 0
				if L1 vleader {
					vfifth:bool = eq group.x, 4
					if L2 vfifth {
						%s
					}
					vbit = shr %d, group.x
					vlow = and vbit, 1
					vreads:bool = eq vlow, 1
					if L3 vreads {
						v = load 2, 0, 0 buffer flags=coherent
					}
					store 1, group.x, 0, 1 buffer stride=4 flags=atomic scope=device semantics=release orders=buffer
					vsixth:bool = eq group.x, 5
					if L4 vsixth {
						%s
						store 2, 0, 0, 1 buffer flags=coherent
					}
				}`, acquire("early", beforeFifth), readers, acquire("late", acquired)))
			unknown := readers &^ acquired
			if acquired&fifth != 0 {
				unknown &^= beforeFifth
			}
			job := engine.Job{Groups: [3]uint32{6, 1, 1}, Memory: [][]byte{nil, make([]byte, 24), make([]byte, 4)}, Threads: 1}
			if findings := mustCheck(t, f, job, Options{}); len(findings) > 0 != (unknown != 0) {
				t.Errorf("readers %05b, of which %05b are acquired: got %+v", readers, acquired, findings)
			}
		}
	}
}

// A plain store follows a release. A reader that gets its value acquires nothing.
func TestStoreEndsOnlyTheSequencesThatItTouches(t *testing.T) {
	for _, width := range []int{2, 4, 8} {
		for _, flag := range []int{8, 8 + width} {
			for stored := 4; stored < 28; stored++ {
				f := parse(t, fmt.Sprintf(`
					vsends:bool = eq vid, 0
					if L1 vsends {
						store 2, 0, 0, 1 buffer flags=coherent
						store 1, 0, %[2]d, %[5]s buffer size=%[1]d flags=atomic scope=device semantics=release orders=buffer
						store 1, 0, %[3]d, 1 buffer size=1 flags=coherent
					}
					vreceives:bool = eq vid, 64
					if L2 vreceives {
						vflag:%[4]s = load 1, 0, %[2]d buffer size=%[1]d flags=atomic scope=device semantics=acquire orders=buffer
						v = load 2, 0, 0 buffer flags=coherent
					}`, width, flag, stored, []string{"b32", "b64"}[width/8], []string{"1", "1L"}[width/8]))
				site := 0
				ir.Walk(f.Body, func(in *ir.Instr) {
					site++
					in.Site = f.AddSite(ir.Site{Instruction: site})
				})
				want := 0
				if flag <= stored && stored < flag+width {
					want = 2 // on the flag and on the word behind it
				}
				job := engine.Job{Groups: [3]uint32{2, 1, 1}, Memory: [][]byte{nil, make([]byte, 32), make([]byte, 4)}}
				if findings := mustCheck(t, f, job, Options{}); len(findings) != want {
					t.Errorf("%d bytes at %d, store at %d: got %+v, want %d races", width, flag, stored, findings, want)
				}
			}
		}
	}
}

// Each workgroup reads a word, and releases to its own choice of counters. The last acquires some and writes it.
func TestUnlikeCountersTakeLinearWork(t *testing.T) {
	work := func(groups uint32, acquired int, races bool) float64 {
		text := fmt.Sprintf(`
			vlast:bool = eq group.x, %d
			vchoice = mul group.x, 2654435761
			vleads:bool = eq local.index, 0
			if L0 vleads {
			vword = load 2, 0, 0 buffer flags=coherent
			`, groups-1)
		for c := range 16 {
			text += fmt.Sprintf(`
				vbit%[1]d = and vchoice, %[2]d
				vadds%[1]d:bool = %[3]s vbit%[1]d, 0
				if L1%[1]d vadds%[1]d {
					vold%[1]d = atomic add 1, %[1]d, 0, 1 buffer stride=4 flags=atomic scope=device semantics=release orders=buffer
				}`, c, 1<<(31-c/2), []string{"eq", "ne"}[c%2])
		}
		text += "\nif L2 vlast {\n"
		for c := range acquired {
			text += fmt.Sprintf("vgot%[1]d = load 1, %[1]d, 0 buffer stride=4 flags=atomic scope=device semantics=acquire orders=buffer\n", c*15%16)
		}
		f := parse(t, text+"store 2, 0, 0, 1 buffer flags=coherent\n}\n}")
		job := engine.Job{Groups: [3]uint32{groups, 1, 1}, Memory: [][]byte{nil, make([]byte, 64), make([]byte, 4)}}
		return float64(allocated(func() {
			if findings := mustCheck(t, f, job, Options{}); len(findings) > 0 != races {
				t.Errorf("%d workgroups, %d counters acquired: got %+v", groups, acquired, findings)
			}
		}))
	}
	work(1024, 2, true)
	if ratio := work(4096, 16, false) / work(1024, 16, false); ratio > 6 {
		t.Errorf("four times the workgroups allocate %.1f times as much", ratio)
	}
}
