package mir

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// straightCode makes two independent computations that take turns, and share eight words of memory.
func straightCode(seed uint64) *Code {
	b, r := NewBuilder(), rand.New(rand.NewPCG(seed, 0))
	var values [2][]Reg
	for i := range int32(200) {
		own, at := &values[i%2], At(Context, r.Int32N(8))
		some := func() Reg { return (*own)[r.IntN(len(*own))] }
		switch n := r.IntN(20); {
		case len(*own) == 0 || n == 0:
			*own = append(*own, b.Value(Vector, Instr{Op: opMix, Mem: at}))
		case n == 1:
			*own = append(*own, b.Pure(Vector, Instr{Op: OpFixed, Mem: at}))
		case n == 2:
			b.Emit(Instr{Op: opPrint, Src: [4]Reg{some()}, Mem: at})
		case n < 12:
			*own = append(*own, b.Pure(Vector, mix(i, some())))
		default:
			*own = append(*own, b.Pure(Vector, mix(i, some(), some())))
		}
	}
	for _, own := range values {
		sum := own[0]
		for _, v := range own {
			sum = b.Pure(Vector, mix(0, sum, v))
		}
		b.Emit(Instr{Op: opPrint, Src: [4]Reg{sum}, Mem: At(Context, 0)})
	}
	b.Place(b.NewLabel()) // which ends the run
	return b.Finish()
}

// stored returns what straight code writes, if no OpFixed gets a register.
func stored(t *testing.T, c *Code) (words []int32) {
	memory, values := [8]int32{1, 2, 3, 4, 5, 6, 7, 8}, map[Reg]*int32{0: new(int32)}
	for _, in := range c.Instrs {
		x := in.Imm
		for _, r := range in.Src {
			if values[r] == nil {
				t.Fatalf("register %d is read before it is written", r)
			}
			x = 31*x + *values[r]
		}
		switch {
		case in.Op == OpFixed:
			values[in.Dst] = &memory[in.Mem.Disp]
		case in.Op == opPrint:
			memory[in.Mem.Disp], words = x, append(words, x)
		case in.Mem.Kind != NoMem:
			values[in.Dst] = new(memory[in.Mem.Disp])
		default:
			values[in.Dst] = &x
		}
	}
	return words
}

func TestSchedulingKeepsWhatIsStored(t *testing.T) {
	reordered := 0
	for seed := range uint64(200) {
		c := straightCode(seed)
		before, want := slices.Clone(c.Instrs), stored(t, c)
		c.Schedule(8, seed%2 == 0)
		if got := stored(t, c); !slices.Equal(got, want) {
			t.Fatalf("seed %d stores %v, want %v", seed, got, want)
		}
		if !slices.Equal(c.Instrs, before) {
			reordered++
		}
	}
	if reordered < 20 {
		t.Errorf("only %d programs were reordered", reordered)
	}
}
