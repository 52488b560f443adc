package check

import (
	"iter"
	"unsafe"
)

// A table is kept between these percentages of its slots.
const leastLoad, mostLoad = 68, 85

// table is a hash table with linear probing. A slot of 16 bytes never takes more
// than 24, where in a Go map it can take 39.
type table[V entry | sequence] struct {
	slots []slot[V]
	count int
}

type slot[V entry | sequence] struct {
	key   uint32 // zero if it is vacant
	value V
}

// full reports whether t lacks room for the entries of the widest location.
func (t *table[V]) full() bool { return 100*(t.count+mostEntries) > mostLoad*len(t.slots) }

// bytes returns the most that so many values take.
func (t *table[V]) bytes(count int) int64 {
	return int64(count) * int64(unsafe.Sizeof(slot[V]{})) * 100 / leastLoad
}

// find returns the slot with a key, or the vacant one where it belongs.
func (t *table[V]) find(key uint32) *slot[V] {
	const golden = 0x9e3779b97f4a7c15
	hash := uint64(key) * golden
	hash = (hash ^ hash>>32) * golden >> 32
	for i := int(hash * uint64(len(t.slots)) >> 32); ; i++ {
		if i == len(t.slots) {
			i = 0
		}
		if s := &t.slots[i]; s.key == key || s.key == 0 {
			return s
		}
	}
}

// get returns the value of a key, or nil.
func (t *table[V]) get(key uint32) *V {
	if t.count == 0 {
		return nil
	}
	if s := t.find(key); s.key != 0 {
		return &s.value
	}
	return nil
}

// insert returns the value of a key, and whether it is new. The table must not be full.
func (t *table[V]) insert(key uint32) (*V, bool) {
	s := t.find(key)
	fresh := s.key == 0
	if fresh {
		s.key = key
		t.count++
	}
	return &s.value, fresh
}

func (t *table[V]) all() iter.Seq2[uint32, *V] {
	return func(yield func(uint32, *V) bool) {
		for i := range t.slots {
			if s := &t.slots[i]; s.key != 0 && !yield(s.key, &s.value) {
				return
			}
		}
	}
}

// regrow makes room, keeps only the count keys that are wanted, and returns how many more bytes t takes.
func (t *table[V]) regrow(count int, wanted func(key uint32) bool) int64 {
	old := *t
	*t = table[V]{make([]slot[V], (count+2*mostEntries)*100/leastLoad), count}
	for key, value := range old.all() {
		if count == old.count || wanted(key) {
			*t.find(key) = slot[V]{key, *value}
		}
	}
	return int64(len(t.slots)-len(old.slots)) * int64(unsafe.Sizeof(slot[V]{}))
}
