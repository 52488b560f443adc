package lower

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/validate"
	"github.com/lockstep/lockstep/spirv"
)

// mutate returns m with one opcode, type or operand changed.
func mutate(m *spirv.Module, rng *rand.Rand) (_ *spirv.Module, changed *spirv.Instruction) {
	mutant := *m
	mutant.Instructions = slices.Clone(m.Instructions)
	in, other := &mutant.Instructions[rng.IntN(len(m.Instructions))], &m.Instructions[rng.IntN(len(m.Instructions))]
	switch kind := rng.IntN(8); {
	case kind == 0 && other.Op.Class() == in.Op.Class() && (other.Type == 0) == (in.Type == 0) && (other.Result == 0) == (in.Result == 0):
		in.Op = other.Op
	case kind == 1 && in.Type != 0:
		in.Type = spirv.ID(rng.Uint32N(uint32(m.Bound)))
	case len(in.Operands) > 0:
		in.Operands = slices.Clone(in.Operands)
		word := &in.Operands[rng.IntN(len(in.Operands))]
		*word = []uint32{rng.Uint32N(uint32(m.Bound)), uint32(other.Result), *word + 1, *word - 1, rng.Uint32N(8), 1 << rng.UintN(32)}[rng.IntN(6)]
	}
	return &mutant, in
}

// lowerMutants requires of whatever validates that it is refused or becomes well-formed IR.
func lowerMutants(t *testing.T, m *spirv.Module, seed uint64, n int) (valid int) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 4))
	for i := range n {
		mutant, changed := mutate(m, rng)
		ix, err := validate.ForExecution(mutant)
		if err != nil || len(ix.EntryPoints) == 0 {
			continue
		}
		valid++
		func() {
			defer func() {
				if r := recover(); r != nil {
					t.Errorf("%s with %+v: panic: %v", m.File, *changed, r)
				}
			}()
			if r, err := lowerEveryOpcode(ix, i%2 == 0); err == nil {
				if err := ir.Verify(r.Func); err != nil {
					t.Errorf("%s with %+v: %v", m.File, *changed, err)
				}
			}
		}()
	}
	return valid
}

func TestMutantsThatValidate(t *testing.T) {
	text, err := os.ReadFile("testdata/every.spvasm")
	if err != nil {
		t.Fatal(err)
	}
	if valid := lowerMutants(t, indexText(t, string(text)).Module, 0, 1500); valid < 50 {
		t.Errorf("only %d mutants were valid", valid)
	}
}
