package check

import (
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
)

// tracker follows the bytes of allocations through a replay: which are touched, and which are unset.
//
// Unset bytes of a buffer may be copied to a buffer, as the padding of a struct is, and
// stay unset there. Like any other poison, they must not decide a branch or an address,
// and what is computed from them must not be stored.
type tracker struct {
	touched map[touchKey]*touchList
	order   []touchKey
	pages   map[page]*unsetPage // nil for one that has no unset bytes
	last    page
	cached  *unsetPage // of that
}

type touchKey struct {
	memory *memory
	kind   *race.Kind
}

type touchList struct {
	ranges []interval.Range
	merged int // how many there were when they were last a set
}

// unsetPage says of each byte whether it is unset.
type unsetPage [pageBytes]bool

func newTracker() *tracker {
	return &tracker{touched: make(map[touchKey]*touchList), pages: make(map[page]*unsetPage)}
}

// note adds a batch to the footprint.
func (t *tracker) note(b *batch, k *race.Kind, at binding) {
	key := touchKey{at.memory, k}
	list := t.touched[key]
	if list == nil {
		list = new(touchList)
		t.touched[key], t.order = list, append(t.order, key)
	}
	for _, address := range b.addresses {
		start := at.memory.start() + int(at.offset) + int(address)
		if last := len(list.ranges) - 1; last >= 0 && list.ranges[last].Start <= start && start <= list.ranges[last].End {
			list.ranges[last].End = max(list.ranges[last].End, start+int(b.bytes()))
		} else {
			list.ranges = append(list.ranges, interval.Range{Start: start, End: start + int(b.bytes())})
		}
	}
	if len(list.ranges) > 2*list.merged+mostRanges {
		list.ranges = interval.Merge(list.ranges)
		list.merged = len(list.ranges)
	}
}

// page returns the unset bytes of the page that holds an address. It asks the allocation
// before the replay has written any, since the host's writes are told by what they hold.
func (t *tracker) page(mem *memory, address uint64, create bool) *unsetPage {
	p := page{mem, address / pageBytes}
	if p != t.last {
		var known bool
		if t.cached, known = t.pages[p]; !known {
			first := mem.start() + int(p.number*pageBytes)
			for _, r := range mem.owner.Unset.Within(interval.Of(first, min(first+pageBytes, mem.start()+int(mem.Size)))) {
				if t.cached == nil {
					t.cached = new(unsetPage)
				}
				for i := r.Start; i < r.End; i++ {
					t.cached[i-first] = true
				}
			}
			t.pages[p] = t.cached
		}
		t.last = p
	}
	if create && t.cached == nil {
		t.cached = new(unsetPage)
		t.pages[p] = t.cached
	}
	return t.cached
}

// load returns the unset bits of an element.
func (t *tracker) load(mem *memory, address uint64, size uint8) (bits uint64) {
	for i := range uint64(size) {
		if p := t.page(mem, address+i, false); p != nil && p[(address+i)%pageBytes] {
			bits |= 0xff << (8 * i)
		}
	}
	return bits
}

// store is the inverse of load. A byte with any bit set counts as set.
func (t *tracker) store(mem *memory, address uint64, size uint8, bits uint64) {
	for i := range uint64(size) {
		unset := uint8(bits>>(8*i)) == 0xff
		if p := t.page(mem, address+i, unset); p != nil {
			p[(address+i)%pageBytes] = unset
		}
	}
}

// track is movePoison for a batch of a buffer.
func (m *monitor) track(b *batch, k *race.Kind) {
	t, s, in, at := m.tracker, &m.poison, b.in, m.memories.find(b.region)
	if !at.isTracked() {
		return
	}
	t.note(b, k, at)
	size, last := in.Access.Size, len(b.addresses)-1
	first := at.offset + uint64(b.addresses[0])
	onePage := first/pageBytes == (at.offset+uint64(b.addresses[last]+b.bytes()-1))/pageBytes && (b.uniform || b.ascends())
	if at.memory.owner.Unset == nil || onePage && t.page(at.memory, first, false) == nil && !s.hasAny(in.Args[ir.ArgData:]) {
		return
	}
	for i, lane := range b.lanes {
		who := m.invocation(b.base + lane)
		for e := range b.elements {
			address := b.addresses[i] + e*uint32(size)
			var stored poison
			if in.Op == ir.OpStore {
				stored = s.get(in.Args[ir.ArgData+e], who.Index)
			} else {
				old := poison{t.load(at.memory, at.offset+uint64(address), size), origin{value: in.Results[e], region: b.region, address: address, copied: true}}
				if old.bits != 0 && in.Op == ir.OpAtomic && ir.Op(in.Imm) != ir.Exchange {
					m.poisoned(in, who, old.origin, isOutput)
					old.bits = 0
				}
				s.set(m.wave, in.Results[e], who.Index, old)
			}
			if !stored.copied {
				stored.bits = 0 // it has been reported
			}
			if in.Op != ir.OpLoad {
				t.store(at.memory, at.offset+uint64(address), size, stored.bits)
			}
		}
	}
}

// publish gives a dispatch the footprint of its replay, and the allocations their unset bytes.
func (t *tracker) publish(d *dispatch) {
	written := make(map[*memory][]interval.Range)
	d.footprint.touches = d.footprint.touches[:0]
	for _, key := range t.order {
		bytes := interval.Merge(t.touched[key].ranges)
		d.footprint.touches = append(d.footprint.touches, touch{key.memory.ID, key.kind, key.kind.Writes, key.memory.start(), bytes})
		if key.kind.Writes {
			written[key.memory] = append(written[key.memory], bytes...)
		}
	}
	d.publishFootprint()
	for mem, ranges := range written {
		var copied interval.Set
		for _, r := range interval.Merge(ranges) {
			for i := r.Start; i < r.End && mem.owner.Unset != nil; i++ {
				if t.load(mem, uint64(i-mem.start()), 1) != 0 {
					copied = copied.Append(i, i+1)
				}
			}
		}
		mem.owner.Unset.Add(copied)
	}
}
