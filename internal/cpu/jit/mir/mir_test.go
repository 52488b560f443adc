package mir

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// The operations of a toy target.
const (
	opMix    = FirstTargetOp + iota // Dst = a hash of Src and Imm
	opBranch                        // to Label, or not
	opPrint                         // makes Src[0] visible
)

func mix(imm int32, src ...Reg) Instr {
	in := Instr{Op: opMix, Imm: imm}
	copy(in.Src[:], src)
	return in
}

func show(r Reg) Instr { return Instr{Op: opPrint, Src: [4]Reg{r}} }

func TestValuesAreReusedOnlyWhereTheyHaveRun(t *testing.T) {
	b := NewBuilder()
	pure := func(imm int32) Reg { return b.Pure(Scalar, mix(imm)) }
	rare, skip := b.NewLabel(), b.NewLabel()
	first := pure(1)
	b.Emit(Instr{Op: opBranch, Label: rare})
	hot := pure(2)
	b.Cold(rare, func() {
		if pure(1) != first || pure(2) == hot {
			t.Error("cold code must reuse what came before its branch, and nothing after it")
		}
		b.Jump(skip)
	})
	late := pure(3)
	b.Place(skip)
	if pure(1) != first || pure(3) == late {
		t.Error("code after a label must reuse what all jumps to it have passed, and nothing else")
	}
}

func TestInvariantsLeaveLoopsButNotIslands(t *testing.T) {
	b := NewBuilder()
	b.Loop(b.NewLabel(), func() {
		changing := b.Value(Scalar, mix(1))
		b.Emit(show(b.Pure(Scalar, mix(2, changing))))
		b.Emit(show(b.Pure(Scalar, mix(3))))
		b.Island(func() { b.Emit(show(b.Pure(Scalar, mix(4)))) })
		b.Pure(Scalar, mix(5)) // dead
	})
	if got, want := mixes(b.Finish()), []int32{3, 1, 2, 4}; !slices.Equal(got, want) {
		t.Errorf("got the order %v, want %v", got, want)
	}
}

// mixes returns the Imm of each opMix.
func mixes(c *Code) (imms []int32) {
	for _, in := range c.Instrs {
		if in.Op == opMix {
			imms = append(imms, in.Imm)
		}
	}
	return imms
}

func TestOnlyWhatColdCodeAloneNeedsSinks(t *testing.T) {
	b := NewBuilder()
	both := b.Pure(Scalar, mix(1))
	cold := b.Pure(Scalar, mix(3, both, b.Pure(Scalar, mix(2))))
	b.Emit(show(both))
	for marker := range int32(2) {
		rare, done := b.NewLabel(), b.NewLabel()
		b.Emit(show(b.Value(Scalar, mix(10+marker))))
		b.Emit(Instr{Op: opBranch, Label: rare})
		b.Cold(rare, func() {
			b.Emit(show(cold))
			b.Jump(done)
		})
		b.Place(done)
	}
	if got, want := mixes(b.Finish()), []int32{1, 10, 2, 3, 11, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("got the order %v, want %v", got, want)
	}
}

func TestVerifyFindsAReadThatAJumpLeavesUnwritten(t *testing.T) {
	b := NewBuilder()
	skip := b.NewLabel()
	b.Emit(Instr{Op: opBranch, Label: skip})
	r := b.Value(Scalar, mix(1))
	b.Place(skip)
	b.Emit(show(r))
	if b.Finish().Verify() == nil {
		t.Error("got no error")
	}
}

// generator builds random structured code.
type generator struct {
	*Builder
	r     *rand.Rand
	scope []Reg
}

func (g *generator) operand() Reg { return g.scope[g.r.IntN(len(g.scope))] }

// path builds code that ends by assigning phi and jumping to target.
func (g *generator) path(depth int, phi Reg, target Label) {
	outer := len(g.scope)
	g.statements(depth)
	g.Move(phi, g.operand())
	g.Jump(target)
	g.scope = g.scope[:outer]
}

func (g *generator) statements(depth int) {
	for range 1 + g.r.IntN(6) {
		switch n := g.r.IntN(10); {
		case depth > 0 && n < 2:
			g.choice(depth-1, n == 0)
		case depth > 0 && n < 3:
			g.loop(depth - 1)
		case n < 4:
			g.Emit(Instr{Op: OpSwitch})
		case n < 6:
			g.Emit(show(g.operand()))
		default:
			g.scope = append(g.scope, g.Pure(Scalar, mix(g.r.Int32N(2), g.operand(), g.operand())))
		}
	}
}

func (g *generator) choice(depth int, cold bool) {
	other, end, result := g.NewLabel(), g.NewLabel(), g.Phi(Scalar)
	g.Emit(Instr{Op: opBranch, Label: other})
	g.path(depth, result, end)
	if cold {
		g.Cold(other, func() { g.path(depth, result, end) })
	} else {
		g.Place(other)
		g.path(depth, result, end)
	}
	g.Place(end)
	g.Bind(result)
	g.scope = append(g.scope, result)
}

func (g *generator) loop(depth int) {
	head, end, param, outer := g.NewLabel(), g.NewLabel(), g.Phi(Scalar), len(g.scope)
	g.Move(param, g.operand())
	g.Loop(head, func() {
		g.Bind(param)
		g.scope = append(g.scope, param)
		g.statements(depth)
		g.Emit(Instr{Op: opBranch, Label: end})
		g.path(depth, param, head)
	})
	g.Place(end)
	g.scope = g.scope[:outer]
}

// execute takes the branches that seed picks, with registers where home puts them, and returns what is printed.
func execute(c *Code, seed uint64, home func(Reg) Location) (printed []uint64) {
	labels, state, r := make([]int, c.NumLabels), make(map[Location]uint64), rand.New(rand.NewPCG(seed, 0))
	for i, in := range c.Instrs {
		if in.Op == OpLabel {
			labels[in.Label] = i
		}
	}
	for i := 0; i < len(c.Instrs); i++ {
		switch in := c.Instrs[i]; {
		case in.Op == OpMove:
			state[home(in.Dst)] = state[home(in.Src[0])]
		case in.Op == opMix:
			state[home(in.Dst)] = 31*state[home(in.Src[0])] + 37*state[home(in.Src[1])] + uint64(in.Imm) + 1
		case in.Op == opPrint:
			printed = append(printed, state[home(in.Src[0])])
		case in.Op == OpJump || in.Op == opBranch && r.IntN(2) == 0:
			i = labels[in.Label]
		case in.Op == OpSwitch:
			for l := range state {
				if !l.InMemory() {
					delete(state, l)
				}
			}
		}
	}
	return printed
}

func TestAllocationKeepsWhatCodeComputes(t *testing.T) {
	for seed := range uint64(1000) {
		g := generator{Builder: NewBuilder(), r: rand.New(rand.NewPCG(seed, 1))}
		g.scope = []Reg{g.Value(Scalar, mix(7)), g.Value(Scalar, mix(8))}
		g.statements(4)
		code := g.Finish()
		if err := code.Verify(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		allocation := Allocate(code, &Target{
			Registers: [NumClasses][]uint8{Scalar: []uint8{0, 1, 2, 3}[:1+seed%4]},
			SlotSize:  [NumClasses]int32{Scalar: 8},
			Tied:      func(in *Instr) [3]Reg { return [3]Reg{in.Src[0]} },
		})
		for path := range uint64(4) {
			want := execute(code, path, func(r Reg) Location { return Location{Mem: Mem{Kind: Frame, Disp: int32(r)}} })
			if got := execute(code, path, func(r Reg) Location { return allocation.Locations[r] }); !slices.Equal(got, want) {
				t.Fatalf("seed %d, path %d: got %v, want %v", seed, path, got, want)
			}
		}
	}
}

func TestOccupancyFindsTheFirstFreeRegister(t *testing.T) {
	const registers, positions = 3, 1 << 19
	r := rand.New(rand.NewPCG(1, 1))
	o, taken := newOccupancy(registers, positions), make([][]span, registers)
	for range 3000 {
		from := r.Int32N(positions)
		s := span{from, min(from+r.Int32N(1<<r.IntN(20)), positions-1)}
		want := slices.IndexFunc(taken, func(spans []span) bool {
			return !slices.ContainsFunc(spans, func(other span) bool { return other.from <= s.to && s.from <= other.to })
		})
		if got := o.firstFree([]span{s}); got != want {
			t.Fatalf("%v: got register %d, want %d", s, got, want)
		}
		if want >= 0 {
			o.take(want, s)
			taken[want] = append(taken[want], s)
		}
	}
}
