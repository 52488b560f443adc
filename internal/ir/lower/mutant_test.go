package lower

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/internal/testing/randprog"
	"github.com/lockstep/lockstep/spirv"
)

// lowerMutants requires of whatever validates that it is refused or becomes well-formed IR.
func lowerMutants(t *testing.T, m *spirv.Module, seed uint64, n int) (valid int) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 4))
	for i := range n {
		mutant := randprog.Mutate(rng, m)
		ix, err := validate.ForExecution(mutant)
		if err != nil || len(ix.EntryPoints) == 0 {
			continue
		}
		valid++
		func() {
			defer func() {
				if r := recover(); r != nil {
					t.Errorf("%s, mutant %d: panic: %v", m.File, i, r)
				}
			}()
			if r, err := lowerEveryOpcode(ix, i%2 == 0); err == nil {
				if err := ir.Verify(r.Func); err != nil {
					t.Errorf("%s, mutant %d: %v", m.File, i, err)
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
