package engine

import "testing"

func TestEachOrderIsAPermutation(t *testing.T) {
	for order := range Order(20) {
		for count := uint64(1); count < 70; count++ {
			seen := make([]bool, count)
			for n := range count {
				at := order.At(n, count)
				if at >= count || seen[at] {
					t.Fatalf("order %d of %d gives %d again, or out of range", order, count, at)
				}
				seen[at] = true
			}
		}
	}
}
