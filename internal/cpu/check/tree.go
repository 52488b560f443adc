package check

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	branchShift = 4
	branches    = 1 << branchShift
	branchBytes = int64(unsafe.Sizeof([branches]node{}))
	// crowd is how many entries make a leaf branch. So many pay for its children, and are still quick to move.
	crowd = 512
)

// tree holds an entry for each of some addresses of a buffer, in little more than
// their own size however few and far apart they are. It is a burst trie: a leaf
// is a sorted array for a range of any size, and branches when it is crowded. One
// that covers a single page can have that instead.
type tree struct {
	root       node
	shift      uint // log₂ of the bytes that root covers
	entryBytes int
}

// entry is what a tree holds for an address. It starts as zeros, and moves when another is added.
type entry []byte

type node struct {
	sync.Mutex // guards a leaf, where threads share the tree
	children   atomic.Pointer[[branches]node]
	page       *page
	loose      []byte // entries, each after its offset, and then zeros up to its capacity
}

// leaf is a node without children, and where it stands.
type leaf struct {
	*node
	start       uint64
	shift       uint
	offsetBytes int
	stride      int // of its entries, with their offsets
}

func (n *node) at(start uint64, shift uint, entryBytes int) leaf {
	offsetBytes := int(shift+7) / 8
	return leaf{n, start, shift, offsetBytes, offsetBytes + entryBytes}
}

func (t *tree) init(size uint64, entryBytes int) {
	levels := (bits.Len64((size-1)>>pageShift) + branchShift - 1) / branchShift
	*t = tree{shift: pageShift + uint(levels)*branchShift, entryBytes: entryBytes}
}

// leaf returns the one that covers address.
func (t *tree) leaf(address uint64) leaf {
	n, shift := &t.root, t.shift
	for children := n.children.Load(); children != nil; children = n.children.Load() {
		shift -= branchShift
		n = &children[address>>(shift&63)%branches]
	}
	return n.at(address&^(1<<(shift&63)-1), shift, t.entryBytes)
}

// insert returns the entry for an address, and how many more bytes t takes. It is
// for a tree that has one thread and no pages.
func (t *tree) insert(address uint64) (e entry, cost int64) {
	l := t.leaf(address)
	for ; l.full(); l = t.leaf(address) {
		cost += l.expand(0)
	}
	e, _ = l.insert(address)
	return e, cost
}

// leaves yields the leaves from the highest down.
func (t *tree) leaves() iter.Seq[leaf] {
	return func(yield func(leaf) bool) {
		for l := t.leaf(1<<t.shift - 1); yield(l) && l.start > 0; l = t.leaf(l.start - 1) {
		}
	}
}

// deleteFunc removes the entries for which del returns true, and returns how many bytes t then takes.
func (t *tree) deleteFunc(del func(entry) bool) (bytes int64) {
	leaves := int64(0)
	for l := range t.leaves() {
		l.deleteFunc(del)
		bytes, leaves = bytes+int64(cap(l.loose)), leaves+1
	}
	return bytes + (leaves-1)/(branches-1)*branchBytes
}

// cut drops the entries from an address on, and the pages that start there or
// later. It returns the bytes that they took, given those of a page.
func (t *tree) cut(from uint64, pageCost int64) (freed int64) {
	var visit func(l leaf)
	visit = func(l leaf) {
		if children := l.children.Load(); children != nil {
			for i := range children {
				if child := l.child(children, i); child.start+1<<child.shift > from {
					visit(child)
				}
			}
			if l.start >= from {
				l.children.Store(nil)
				freed += branchBytes
			}
		} else if l.page == nil {
			freed -= l.replace(l.loose[:l.search(max(from, l.start))], 0)
		} else if l.start >= from {
			l.page = nil
			freed += pageCost
		}
	}
	visit(t.root.at(0, t.shift, t.entryBytes))
	return freed
}

func (l *leaf) child(children *[branches]node, i int) leaf {
	shift := l.shift - branchShift
	return children[i].at(l.start+uint64(i)<<shift, shift, l.stride-l.offsetBytes)
}

func (l *leaf) covers(address uint64) bool { return (address^l.start)>>(l.shift&63) == 0 }
func (l *leaf) count() int                 { return len(l.loose) / l.stride }
func (l *leaf) full() bool                 { return len(l.loose)+l.stride > cap(l.loose) }

// address returns that of the entry whose offset is at index i of l.loose.
func (l *leaf) address(i int) uint64 {
	offset := uint64(binary.LittleEndian.Uint16(l.loose[i:]))
	for j := 2; j < l.offsetBytes; j++ {
		offset |= uint64(l.loose[i+j]) << (8 * j & 63)
	}
	return l.start + offset
}

func (l *leaf) entryAt(i int) entry { return l.loose[i+l.offsetBytes : i+l.stride] }

// search returns the index in l.loose where an address is or belongs.
func (l *leaf) search(address uint64) int {
	stride := l.stride
	if len(l.loose) == 0 || l.address(len(l.loose)-stride) < address {
		return len(l.loose)
	}
	return stride * sort.Search(l.count(), func(i int) bool { return l.address(i*stride) >= address })
}

func (l *leaf) entries() iter.Seq2[uint64, entry] {
	return func(yield func(uint64, entry) bool) {
		for i := 0; i < len(l.loose) && yield(l.address(i), l.entryAt(i)); i += l.stride {
		}
	}
}

// find returns the entry for an address, or nil.
func (l *leaf) find(address uint64) entry {
	if i := l.search(address); i < len(l.loose) && l.address(i) == address {
		return l.entryAt(i)
	}
	return nil
}

// insert returns the entry for an address, and whether it is new. The leaf must not be full.
func (l *leaf) insert(address uint64) (e entry, fresh bool) {
	i, stride := l.search(address), l.stride
	if rest := l.loose[i:]; len(rest) > 0 {
		if l.address(i) == address {
			return l.entryAt(i), false
		}
		copy(rest[stride:len(rest)+stride], rest)
		clear(rest[:stride])
	}
	l.loose = l.loose[:len(l.loose)+stride]
	binary.LittleEndian.PutUint16(l.loose[i:], uint16(address-l.start))
	for j := 2; j < l.offsetBytes; j++ {
		l.loose[i+j] = byte((address - l.start) >> (8 * j & 63))
	}
	return l.entryAt(i), true
}

// expand gives a full leaf room for one more entry and some spare bytes, or else
// children. Like the methods below, it returns how many more bytes the tree takes.
func (l *leaf) expand(spare int) int64 {
	if l.shift > pageShift && l.count() >= crowd {
		return l.branch()
	}
	return l.replace(l.loose, l.stride+max(spare, len(l.loose)/16))
}

// deleteFunc removes the entries for which del returns true.
func (l *leaf) deleteFunc(del func(entry) bool) {
	kept := 0
	for i := 0; i < len(l.loose); i += l.stride {
		if del(l.entryAt(i)) {
			continue
		}
		if kept < i {
			copy(l.loose[kept:], l.loose[i:i+l.stride])
		}
		kept += l.stride
	}
	if kept < len(l.loose) {
		l.replace(l.loose[:kept], 0)
	}
}

func (l *leaf) replace(loose []byte, room int) int64 {
	had := cap(l.loose)
	l.loose = append(slices.Grow([]byte(nil), len(loose)+room), loose...)
	return int64(cap(l.loose) - had)
}

// branch hands the entries of l to new children.
func (l *leaf) branch() int64 {
	children, grown := new([branches]node), branchBytes
	for i, at := 0, 0; at < len(l.loose); i++ {
		child := l.child(children, i)
		end := l.search(child.start + 1<<child.shift)
		grown += child.replace(nil, (end-at)/l.stride*child.stride)
		for ; at < end; at += l.stride {
			e, _ := child.insert(l.address(at))
			copy(e, l.entryAt(at))
		}
	}
	grown += l.replace(nil, 0)
	l.children.Store(children)
	return grown
}
