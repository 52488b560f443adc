package lockstep_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// The engines of one machine are compared elsewhere. One golden file for all
// machines shows that they agree with each other too.
func TestSameBitsOnEveryMachine(t *testing.T) {
	inf := float32(math.Inf(1))
	operands := lockstep.Bytes([]float32{0, 1, -1, 0.5, -2.5, 1e-40, 6e-8, 65520, 1 << 31, -(1 << 31), 1 << 32, 3e38, inf, -inf})
	operands = append(operands, lockstep.Bytes([]uint32{0x80000000, 0x7fc00000, 0xffffffff})...)
	const count = 64
	for rng := rand.NewPCG(1, 1); len(operands) < 4*count; {
		sign, exponent := uint32(rng.Uint64())&0x807fffff, uint32(120+rng.Uint64()%12)
		operands = append(operands, lockstep.Bytes([]uint32{sign | exponent<<23})...)
	}
	for _, options := range engines() {
		sums := make([]uint32, 13*4)
		result, err := compile(t, "testdata/bits.wgsl", options).Dispatch(t.Context(), &lockstep.Dispatch{
			Groups:   [3]uint32{count * count / 64, 1, 1},
			Bindings: []lockstep.Binding{{Binding: 0, Buffer: operands}, {Binding: 1, Buffer: lockstep.Bytes(sums)}},
		})
		if err != nil || len(result.Findings) > 0 {
			t.Fatal(err, result.Findings)
		}
		var got strings.Builder
		for i := 0; i < len(sums); i += 4 {
			fmt.Fprintf(&got, "%08x\n", sums[i:i+4])
		}
		testenv.Golden(t, "testdata/bits.golden", got.String())
	}
}
