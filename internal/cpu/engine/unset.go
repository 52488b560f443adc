package engine

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/base/interval"
)

// Unset is the bytes of an allocation that nothing has written. A nil Unset has none.
// It is safe for concurrent use.
//
// The host writes through plain pointers, and tells nobody. Protecting the pages would
// make its system calls fail, and be no finer than a page. So unset bytes that the host
// can reach hold a marker, and a word that no longer does has been written.
type Unset struct {
	mu      sync.Mutex
	bytes   []byte
	blocks  []interval.Set
	exposed interval.Set // what the host can reach
}

const (
	unsetBlock = 256 << 10
	// marker is rare in data, has no zero byte, and is small as a float of any width,
	// so that a shader which multiplies it by zero gets what it would without the checker.
	marker = 0x8d9b87a3
	// Random data has the marker once in 16 GiB. In an allocation of loneSize, a word
	// with no other within loneDistance is taken to be that.
	loneSize, loneDistance = 1 << 20, 4 << 10
)

func markerByte(offset int) byte { return byte(uint32(marker) >> (offset % 4 * 8)) }

// NewUnset returns the state of zero bytes that are all unset.
func NewUnset(bytes []byte) *Unset {
	u := &Unset{bytes: bytes}
	for _, block := range interval.Of(0, len(bytes)).Blocks(unsetBlock) {
		u.blocks = append(u.blocks, block)
	}
	return u
}

// Mark fills some bytes with the marker.
func Mark(bytes []byte) {
	clear(bytes)
	(&Unset{bytes: bytes}).mark(interval.Of(0, len(bytes)))
}

// MarkedUnset returns the state in which the words that hold the marker are unset.
func MarkedUnset(bytes []byte) *Unset {
	u := NewUnset(bytes)
	u.exposed = interval.Of(0, len(bytes))
	u.Within(u.exposed)
	return u
}

// Within returns those of some bytes that are unset. It reads those that the host may have written.
func (u *Unset) Within(bytes interval.Set) (unset interval.Set) {
	if u == nil {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for n, part := range bytes.Blocks(unsetBlock) {
		u.blocks[n] = u.blocks[n].Subtract(u.written(u.blocks[n].Intersect(part).Intersect(u.exposed), u.blocks[n]))
		for _, r := range u.blocks[n].Intersect(part) {
			unset = unset.Append(r.Start, r.End)
		}
	}
	return unset
}

// Overlaps reports whether some bytes may be unset. Unlike Within, it does not look for the host's writes.
func (u *Unset) Overlaps(bytes interval.Set) bool {
	if u == nil || len(bytes) == 0 {
		return false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.ContainsFunc(u.blocks[bytes[0].Start/unsetBlock:(bytes[len(bytes)-1].End-1)/unsetBlock+1], bytes.Overlaps)
}

// update combines each block with its part of bytes. The caller holds the lock.
func (u *Unset) update(bytes interval.Set, combine func(block, part interval.Set) interval.Set) {
	for n, part := range bytes.Blocks(unsetBlock) {
		u.blocks[n] = combine(u.blocks[n], part)
	}
}

// Remove notes that some bytes have been written.
func (u *Unset) Remove(bytes interval.Set) {
	if u == nil {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.update(bytes, interval.Set.Subtract)
}

// Add notes that whole unset bytes have been copied to some. It may write the marker to them.
func (u *Unset) Add(bytes interval.Set) {
	if u == nil {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.update(bytes, interval.Set.Union)
	u.mark(bytes.Intersect(u.exposed))
}

// Spoil notes that some bytes have been computed from unset ones. What they hold
// would pass for a write by the host, so the marker replaces it.
func (u *Unset) Spoil(bytes interval.Set) {
	if u == nil {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.update(bytes, interval.Set.Union)
	for _, r := range bytes {
		clear(u.bytes[r.Start:r.End])
	}
	u.mark(bytes)
}

// Exposed reports whether Expose would have nothing to do.
func (u *Unset) Exposed(bytes interval.Set) bool {
	if u == nil {
		return true
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(bytes.Subtract(u.exposed)) == 0
}

// Expose comes before the host can reach some bytes. No command may be writing them.
func (u *Unset) Expose(bytes interval.Set) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for n, part := range bytes.Subtract(u.exposed).Blocks(unsetBlock) {
		u.mark(u.blocks[n].Intersect(part))
	}
	u.exposed = u.exposed.Union(bytes)
}

// mark replaces only zeros. An unset byte that is not zero is a copy of a marker, or
// else data that looks like one, which must not be lost.
func (u *Unset) mark(bytes interval.Set) {
	for _, r := range bytes {
		for i := r.Start; i < r.End; i++ {
			if i%8 == 0 && i+8 <= r.End && binary.LittleEndian.Uint64(u.bytes[i:]) == 0 {
				binary.LittleEndian.PutUint64(u.bytes[i:], marker<<32|marker)
				i += 7
			} else if u.bytes[i] == 0 {
				u.bytes[i] = markerByte(i)
			}
		}
	}
}

// written returns the words in which the host has changed an unset byte, of those that hold some suspects.
func (u *Unset) written(suspects, unset interval.Set) (words interval.Set) {
	for _, r := range suspects {
		first, end := r.Start&^3, (r.End+3)&^3
		for _, r := range unset.Intersect(interval.Of(first, end)).Intersect(u.exposed) {
			for at := r.Start &^ 3; at < r.End; at += 4 {
				if at < r.Start || at+4 > r.End {
					if !u.marked(max(at, r.Start), min(at+4, r.End)) {
						words = words.Append(at, at+4)
					}
				} else if !u.holdsMarker(at) || u.isLone(at) {
					words = words.Append(at, at+4)
				}
			}
		}
	}
	return words
}

func (u *Unset) marked(start, end int) bool {
	for i := start; i < end; i++ {
		if u.bytes[i] != markerByte(i) {
			return false
		}
	}
	return true
}

func (u *Unset) holdsMarker(at int) bool { return binary.LittleEndian.Uint32(u.bytes[at:]) == marker }

// isLone reports whether the marker in a word has data on both sides, and no other nearby.
func (u *Unset) isLone(at int) bool {
	if at < 4 || at+8 > len(u.bytes) || len(u.bytes) < loneSize {
		return false
	}
	for distance := 4; distance <= loneDistance; distance += 4 {
		if at >= distance && u.holdsMarker(at-distance) || at+distance+4 <= len(u.bytes) && u.holdsMarker(at+distance) {
			return false
		}
	}
	return true
}
