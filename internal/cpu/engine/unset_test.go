package engine

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/base/interval"
)

func TestUnset(t *testing.T) {
	const size = loneSize + 6
	bytes, all := make([]byte, size), interval.Of(0, size)
	u := NewUnset(bytes)
	expect := func(when string, want ...interval.Range) {
		t.Helper()
		if got := u.Within(all); !slices.Equal(got, want) {
			t.Fatalf("%s, %v is unset, want %v", when, got, want)
		}
	}
	u.Remove(interval.Of(0, 9))
	u.Expose(all)
	if bytes[8] != 0 || !u.Exposed(all) {
		t.Fatal("a byte that was set has been marked")
	}
	expect("once the host can reach it", interval.Range{9, size})

	clear(bytes[20:unsetBlock])
	bytes[size-1] = 1
	expect("after the host's writes", interval.Range{9, 20}, interval.Range{unsetBlock, size - 2})

	u.Add(interval.Of(32, 41))
	expect("after a copy of unset zeros", interval.Range{9, 20}, interval.Range{32, 41}, interval.Range{unsetBlock, size - 2})

	clear(bytes)
	binary.LittleEndian.PutUint32(bytes[unsetBlock+64:], marker)
	expect("after data that happens to have the marker")
}
