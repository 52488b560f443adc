package check

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// Instrumented code keeps its cells in an arena: addresses that are reserved at once
// and take memory only where they are touched. The arena is all zeros between runs,
// so any kernel can use it next, and a warm dispatch touches no new memory.
//
// The undo log holds each page's contents before its first write, so that a
// dispatch can be run again. Only the bytes that the dispatch touched are put back,
// since the host may be using the rest of the page.

const (
	pageBytes = 1 << instrument.PageShift
	// undoBlockBytes is how much the undo log grows by.
	undoBlockBytes = 2 << 20
	cacheLine      = 64
)

// memoryShadow is the part of an arena that one buffer has.
type memoryShadow struct {
	pages   []uint32 // of instrument.PageState; nil if there is no shadow
	planes  [instrument.MostPlanes][]uint32
	granule uint
	summed  bool
	counted bool // in the size of the arena
}

type page struct {
	memory *memory
	number uint64
}

// savedPage is an entry of the undo log.
type savedPage struct {
	page
	saved []byte
}

// arena is the shadow of one run.
type arena struct {
	bytes []byte
	used  int

	locks [64]sync.Mutex // each guards the state of some pages, while one is saved

	mu        sync.Mutex // guards the rest, and used
	dirty     []page     // whose cells are in use
	undoLog   []savedPage
	written   []*uint32 // the words of page tables and of the directory that are not zero
	blocks    [][]byte  // of the undo log
	logged    int       // its bytes
	committed int64
	limit     int64

	sweeps
}

// idleArenas serves all kernels.
var idleArenas engine.Spares[arena]

// takeArena returns one of at least some size, of which a run may commit up to limit bytes.
func takeArena(size int, limit int64) (*arena, error) {
	a := idleArenas.Get()
	if a == nil {
		a = new(arena)
		a.pool = engine.Pool{Batch: sweepBatch, NewWorker: func() engine.Worker { return &sweeper{arena: a} }}
	}
	if a.limit = limit; len(a.bytes) < size {
		a.unmap()
		// Huge pages are much quicker to touch, but would hide how much a sparse shadow takes.
		reserve := alloc.Map
		if int64(size) > limit/4 {
			reserve = alloc.Reserve
		}
		var err error
		if a.bytes, err = reserve(roundUp(size, undoBlockBytes)); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func (a *arena) unmap() {
	for _, block := range append(a.blocks, a.bytes) {
		if block != nil {
			alloc.Unmap(block)
		}
	}
	a.bytes, a.blocks = nil, nil
}

// spaceFor returns how much of an arena carve takes for so many words. The odd line
// keeps planes that are used together out of the same sets of the cache.
func spaceFor(words uint64) int { return roundUp(int(words)*4, cacheLine) + cacheLine }

// carve returns zero words. There must be room.
func (a *arena) carve(words uint64) []uint32 {
	carved := unsafe.Slice((*uint32)(unsafe.Pointer(&a.bytes[a.used])), words)
	a.used += spaceFor(words)
	return carved
}

func (a *arena) indexOf(words []uint32) uint32 {
	return uint32((start(asBytes(words)) - start(a.bytes)) / 4)
}

func asBytes(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

func pagesIn(size uint64) uint64 { return size>>instrument.PageShift + 1 }

func cellsIn(size uint64, granule uint) uint64 { return (size + 1<<granule - 1) >> granule }

// spaceForShadow returns how much of an arena giveShadow takes.
func spaceForShadow(mem *memory, granule uint, s instrument.Shadow) int {
	space := spaceFor(pagesIn(mem.Size))
	for _, plane := range s.Planes {
		if plane != 0 {
			space += spaceFor(cellsIn(mem.Size, granule))
		}
	}
	return space
}

func (a *arena) giveShadow(mem *memory, granule uint, s instrument.Shadow) {
	mem.shadow = memoryShadow{pages: a.carve(pagesIn(mem.Size)), granule: granule, summed: s.Summed}
	for i, plane := range s.Planes {
		if plane != 0 {
			mem.shadow.planes[i] = a.carve(cellsIn(mem.Size, granule))
		}
	}
}

// set sets a word that instrumented code reads, and that must be zero again after the run. The arena must be locked.
func (a *arena) set(word *uint32, value uint32) {
	a.written = append(a.written, word)
	atomic.StoreUint32(word, value)
}

// raise is set for a word that only grows, and takes the lock.
func (a *arena) raise(word *uint32, value uint32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if *word < value {
		a.set(word, value)
	}
}

// commit brings the pages that hold some bytes of a memory to a state. It reports whether the limit allows that.
func (a *arena) commit(mem *memory, first, end uint64, state instrument.PageState) bool {
	ok := true
	for number := first / pageBytes; number*pageBytes < min(end, mem.Size); number++ {
		lock := &a.locks[number%uint64(len(a.locks))]
		lock.Lock()
		if now := &mem.shadow.pages[number]; *now < uint32(state) {
			saved, fits := a.log(mem, number, state)
			save(saved, mem.bytes[number*pageBytes:])
			*now, ok = uint32(state), ok && fits
		}
		lock.Unlock()
	}
	return ok
}

// save is copy, hidden from Go's race detector. That cannot see how a page table
// orders it before the kernel's writes.
//
//go:norace
func save(to, from []byte) {
	for ; len(to) >= cacheLine; to, from = to[cacheLine:], from[cacheLine:] {
		*(*[cacheLine]byte)(to) = *(*[cacheLine]byte)(from)
	}
	for i := 0; i < len(to); i++ {
		to[i] = from[i]
	}
}

// log notes that a page is dirty, and returns where to save it if it is to be written.
func (a *arena) log(mem *memory, number uint64, state instrument.PageState) (saved []byte, fits bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	size := int(min(pageBytes, mem.Size-number*pageBytes))
	if mem.shadow.pages[number] == uint32(instrument.Untouched) {
		a.dirty = append(a.dirty, page{mem, number})
		for _, plane := range mem.shadow.planes {
			a.committed += 4 * int64(len(mem.shadow.cellsOf(plane, number)))
		}
	}
	if state == instrument.Writable && a.committed <= a.limit {
		if a.logged == len(a.blocks)*undoBlockBytes {
			block, err := alloc.Map(undoBlockBytes)
			if err != nil {
				return nil, false
			}
			a.blocks = append(a.blocks, block)
		}
		saved = a.blocks[a.logged/undoBlockBytes][a.logged%undoBlockBytes:][:size]
		a.logged, a.committed = a.logged+pageBytes, a.committed+pageBytes
		a.undoLog = append(a.undoLog, savedPage{page{mem, number}, saved})
	}
	return saved, a.committed <= a.limit
}

// cellsOf returns those of a page.
func (s *memoryShadow) cellsOf(plane []uint32, number uint64) []uint32 {
	size := uint64(len(plane))
	return plane[min(number*pageBytes>>s.granule, size):min((number+1)*pageBytes>>s.granule, size)]
}

// writeCells returns the cells of a page, in which some of the bits of mask are set where it may have been written.
func (p page) writeCells() (cells []uint32, mask uint32) {
	s := &p.memory.shadow
	if marks := s.planes[instrument.WritePlane]; marks != nil {
		return s.cellsOf(marks, p.number), ^uint32(0)
	}
	return s.cellsOf(s.planes[0], p.number), instrument.Modified
}

// hasWritten reports whether the run has written any of some bytes of a memory. No update of a cell may have been lost.
func (a *arena) hasWritten(mem *memory, first, end uint64) bool {
	for _, p := range a.undoLog {
		at, granule := p.number*pageBytes, mem.shadow.granule
		if p.memory != mem || at >= end || at+pageBytes <= first {
			continue
		}
		cells, mask := p.writeCells()
		cells = cells[(max(first, at)-at)>>granule : min(cellsIn(end-at, granule), uint64(len(cells)))]
		if slices.ContainsFunc(cells, func(c uint32) bool { return c&mask != 0 }) {
			return true
		}
	}
	return false
}

// writtenBytes returns those of each memory. No update of a cell may have been lost.
func (a *arena) writtenBytes() map[*memory]interval.Set {
	ranges := make(map[*memory][]interval.Range)
	for _, p := range a.undoLog {
		var inPage interval.Set
		cells, mask := p.writeCells()
		at, granule := int(p.number*pageBytes), p.memory.shadow.granule
		for i, c := range cells {
			if c&mask != 0 {
				inPage = inPage.Append(at+i<<granule, at+(i+1)<<granule)
			}
		}
		ranges[p.memory] = append(ranges[p.memory], inPage...)
	}
	written := make(map[*memory]interval.Set)
	for mem, all := range ranges {
		written[mem] = interval.Merge(all)
	}
	return written
}

// undo puts back the bytes that the run has changed.
func (a *arena) undo() {
	for _, p := range a.undoLog {
		s, bytes := &p.memory.shadow, p.memory.bytes[p.number*pageBytes:]
		cells, _ := p.writeCells() // a lost update may have cleared the flag, but never the cell
		for first := 0; first < len(cells); first++ {
			if cells[first] == 0 {
				continue
			}
			end := first
			for end < len(cells) && cells[end] != 0 {
				end++
			}
			// A cell may have been only read, and then its bytes need not be writable.
			if saved := p.saved[first<<s.granule : min(end<<s.granule, len(p.saved))]; string(saved) != string(bytes[first<<s.granule:][:len(saved)]) {
				copy(bytes[first<<s.granule:], saved)
			}
			first = end
		}
	}
}

// release clears the arena and keeps it for another run, unless it may hold too much memory.
func (a *arena) release(run *engine.Job) {
	if int64(a.used+a.logged) > alloc.MachineMemory()/32 {
		a.unmap()
		return
	}
	a.sweep(run, clearCells)
	for _, word := range a.written {
		*word = 0
	}
	clear(a.dirty)
	clear(a.undoLog)
	a.dirty, a.undoLog, a.written, a.used, a.logged, a.committed = a.dirty[:0], a.undoLog[:0], a.written[:0], 0, 0, 0
	idleArenas.Put(a)
}
