package interval

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

func setOf(mask uint64) (s Set) {
	for i := range 64 {
		s = s.Append(i, i+int(mask>>i&1))
	}
	return s
}

func TestOperationsAgreeWithBitMasks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	mask := func() (m uint64) {
		for range random.IntN(9) {
			m ^= ^uint64(0) << random.IntN(64)
		}
		return m
	}
	for range 5000 {
		a, b := mask(), mask()
		s, u := setOf(a), setOf(b)
		expect := func(name string, got Set, want uint64) {
			if !slices.Equal(got, setOf(want)) {
				t.Fatalf("%s of %v and %v is %v, want %v", name, s, u, got, setOf(want))
			}
		}
		expect("Intersect", s.Intersect(u), a&b)
		expect("Subtract", s.Subtract(u), a&^b)
		expect("Union", s.Union(u), a|b)
		expect("Merge", Merge(slices.Concat(s, u)), a|b)
		expect("Shift", setOf(a>>3).Shift(3), a&^7)
		var blocks Set
		for n, part := range s.Blocks(8) {
			expect("a block", part, a&(0xff<<(8*n)))
			blocks = blocks.Union(part)
		}
		expect("Blocks", blocks, a)
		if s.Overlaps(u) != (a&b != 0) || s.Len() != bits.OnesCount64(a) {
			t.Fatalf("Overlaps or Len is wrong for %v and %v", s, u)
		}
	}
}
