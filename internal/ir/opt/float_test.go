package opt

import (
	"math"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

func TestExactReciprocal(t *testing.T) {
	for _, format := range []struct {
		t      ir.Type
		normal int // the greatest n for which 2ⁿ and 2⁻ⁿ are both normal
		bits   func(float64) uint64
	}{
		{ir.B32, 126, func(x float64) uint64 { return uint64(math.Float32bits(float32(x))) }},
		{ir.B64, 1022, math.Float64bits},
	} {
		for n := -1100; n <= 1100; n++ {
			for _, fraction := range []float64{1, -1, 1.25} {
				x := math.Ldexp(fraction, n)
				want := fraction != 1.25 && max(n, -n) <= format.normal
				if r, exact := exactReciprocal(format.t, format.bits(x)); exact != want || exact && r != format.bits(1/x) {
					t.Fatalf("%v %g: got %#x, %t", format.t, x, r, exact)
				}
			}
		}
	}
}
