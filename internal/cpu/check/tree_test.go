package check

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// A lone byte must leave room for a history within its eight.
func TestTreeIsSmallAtAnyDistance(t *testing.T) {
	for shift := 12; shift <= 40; shift += 2 {
		r, size := rand.New(rand.NewPCG(uint64(shift), 7)), uint64(1)<<shift-1
		var tr tree
		tr.init(size, 1)
		want, bytes := make(map[uint64]byte), int64(0)
		for range 20 * crowd {
			address := r.Uint64N(size)
			e, cost := tr.insert(address)
			bytes += cost
			e[0]++
			want[address]++
		}
		// The few nodes that cover more than 4 GiB have wider offsets.
		if most := int64(7+shift/33) * int64(len(want)); bytes > most {
			t.Errorf("2^%d: %d entries take %d bytes", shift, len(want), bytes)
		}
		for _, from := range []uint64{size, r.Uint64N(size), 0} {
			bytes -= tr.cut(from, 0)
			maps.DeleteFunc(want, func(address uint64, _ byte) bool { return address >= from })
			got, order := make(map[uint64]byte), []uint64{}
			for l := range tr.leaves() {
				var own []uint64
				for address, e := range l.entries() {
					got[address], own = e[0], append(own, address)
				}
				order = append(own, order...)
			}
			if !maps.Equal(got, want) || len(order) != len(want) || !slices.IsSorted(order) {
				t.Fatalf("2^%d: %d entries are left below %d, want %d in order", shift, len(order), from, len(want))
			}
		}
		if bytes != 0 {
			t.Errorf("2^%d: an empty tree takes %d bytes", shift, bytes)
		}
	}
}

// The census trusts the size that deleteFunc returns.
func TestTreeDeletesAndKnowsItsSize(t *testing.T) {
	const size = 1 << 30
	r := rand.New(rand.NewPCG(1, 7))
	var tr tree
	tr.init(size, 1)
	values, inserted := make(map[uint64]byte), int64(0)
	for range 20 * crowd {
		address, value := r.Uint64N(size), byte(r.Uint32())
		e, cost := tr.insert(address)
		e[0], values[address], inserted = value, value, inserted+cost
	}
	if bytes := tr.deleteFunc(func(entry) bool { return false }); bytes != inserted {
		t.Errorf("the tree takes %d bytes, but its insertions cost %d", bytes, inserted)
	}
	bytes := tr.deleteFunc(func(e entry) bool { return e[0]%4 != 0 })
	for address, value := range values {
		l := tr.leaf(address)
		if e := l.find(address); (e != nil) != (value%4 == 0) || e != nil && e[0] != value {
			t.Fatalf("address %d had %d, and has %v", address, value, e)
		}
	}
	if freed := tr.cut(0, 0); bytes != freed || bytes > inserted/2 {
		t.Errorf("a quarter of %d bytes is said to take %d, and frees %d", inserted, bytes, freed)
	}
}
