package race

import "iter"

// record is accesses of one kind to a word, by consecutive invocations at one time.
// In the list of a block it stands for each word of that, with invocations that
// are one greater from word to word.
type record struct {
	tag        uint32 // the kind, above a bit for each byte of the word
	group      uint32
	time       uint32
	first, end uint16
	older      uint32 // the next record of this kind
	// In the first of a kind, other is the first of the next kind. In the rest, it
	// counts the workgroups just before this one that the record also stands for.
	other uint32
}

func (r *record) kind() uint32 { return r.tag >> 4 }
func (r *record) bytes() uint8 { return uint8(r.tag & wholeWord) }

const (
	wholeWord  = 1<<4 - 1
	chunkShift = 8
)

// records holds histories: lists of records, each known by the number of its head.
type records struct {
	chunks []*[1 << chunkShift]record // so that growing copies nothing
	used   uint32                     // record zero is none
	free   uint32                     // chained by older
}

func (h *records) reset() { h.used, h.free = 0, 0 }

func (h *records) record(n uint32) *record { return &h.chunks[n>>chunkShift][n&(1<<chunkShift-1)] }

func (h *records) add(r record) uint32 {
	n := h.free
	if n != 0 {
		h.free = h.record(n).older
	} else {
		h.used++
		if n = h.used; int(n>>chunkShift) == len(h.chunks) {
			h.chunks = append(h.chunks, new([1 << chunkShift]record))
		}
	}
	*h.record(n) = r
	return n
}

// remove takes out the record that link names, from among those of its kind.
func (h *records) remove(link *uint32) {
	n := *link
	r := h.record(n)
	*link, r.older, h.free = r.older, h.free, n
}

// demote returns the number of a record that can follow the first of a kind, with what that held.
func (h *records) demote(first record, finished bool) uint32 {
	if finished && first.older != 0 {
		if old := h.record(first.older); old.group+1 == first.group && old.tag == first.tag &&
			old.time == first.time && old.first == first.first && old.end == first.end {
			old.group, old.other = first.group, old.other+1
			return first.older
		}
	}
	first.other = 0
	return h.add(first)
}

// ofKind yields the records from the first of a kind on, as one for each workgroup.
func (h *records) ofKind(head uint32) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		r := *h.record(head)
		for r.other = 0; yield(&r); {
			switch {
			case r.other > 0:
				r.group, r.other = r.group-1, r.other-1
			case r.older != 0:
				r = *h.record(r.older)
			default:
				return
			}
		}
	}
}

// forWord returns a copy of the list of a block, for one of its words.
func (h *records) forWord(head uint32, word uint16) (copied uint32) {
	for other := &copied; head != 0; head = h.record(head).other {
		for n, link := head, other; n != 0; n = h.record(n).older {
			r := h.record(n)
			*link = h.add(record{tag: r.tag, group: r.group, time: r.time, first: r.first + word, end: r.end + word, other: r.other})
			link = &h.record(*link).older
		}
		other = &h.record(*other).other
	}
	return copied
}
