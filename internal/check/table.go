package check

import "unsafe"

// A table is kept between these percentages of its slots.
const leastLoad, mostLoad = 68, 85

// table is a hash table of sequences, with linear probing. A slot of 16 bytes never takes more
// than 24, where in a Go map it can take 39.
type table struct {
	slots []slot
	count int
}

type slot struct {
	key   uint32 // zero if it is vacant
	value sequence
}

func (t *table) full() bool { return 100*(t.count+1) > mostLoad*len(t.slots) }

// find returns the slot with a key, or the vacant one where it belongs.
func (t *table) find(key uint32) *slot {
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
func (t *table) get(key uint32) *sequence {
	if t.count == 0 {
		return nil
	}
	if s := t.find(key); s.key != 0 {
		return &s.value
	}
	return nil
}

// put sets the value of a key, and returns how many more bytes t takes.
func (t *table) put(key uint32, value sequence) (grown int64) {
	if old := t.slots; t.full() {
		t.slots = make([]slot, (t.count+4)*100/leastLoad)
		for _, s := range old {
			if s.key != 0 {
				*t.find(s.key) = s
			}
		}
		grown = int64(len(t.slots)-len(old)) * int64(unsafe.Sizeof(slot{}))
	}
	s := t.find(key)
	if s.key == 0 {
		t.count++
	}
	*s = slot{key, value}
	return grown
}
