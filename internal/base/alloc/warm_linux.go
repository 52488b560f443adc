package alloc

import (
	"runtime"
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"
)

// When its heap is full, the runtime maps a multiple of growth, out of addresses
// that it reserves an arena at a time.
const growth = 4 << 20

// Warm readies the heap of a new process for about size bytes of small objects,
// whose page faults would otherwise take a third of a compiler's time. Advice to
// use huge pages holds only for memory that is mapped, so Warm makes the runtime
// map some that it does not use yet. If the runtime changes, only speed is lost.
func Warm(size int) {
	const most = 192 << 20
	switch size = min(size, most); {
	case size < hugePage/2 || !postponed.Load():
	case size <= 2*growth:
		warmPastBlocks(size)
	case systemHas(size + 2*arena):
		debug.SetMemoryLimit(int64(size) + uncollected)
		warmFreedBlock(size)
	}
}

// warmPastBlocks allocates blocks that are never touched, each too long for the
// memory that is free and a little longer than a multiple of growth. The runtime
// rounds up what it maps, so each leaves almost growth more free beyond it. That
// costs next to no time, but the square of size in addresses.
func warmPastBlocks(size int) {
	var block []byte
	for free := 0; free < size; free += growth {
		block = make([]byte, free+growth+1)
	}
	// What comes before the next huge page could only have small ones.
	end := uintptr(unsafe.Pointer(&block[len(block)-1]))
	skip := -end % hugePage
	runtime.KeepAlive(make([]byte, skip))
	advise(end, size+2*growth, unix.MADV_HUGEPAGE)
	// Clearing a huge page takes as long as parsing a thousand lines, so another core does it.
	go func() {
		for offset := 0; offset < size; offset += hugePage {
			advise(end+skip+uintptr(offset), 1, unix.MADV_POPULATE_WRITE)
		}
	}()
}

// advise is for advice that changes no contents, so a refusal does not matter.
func advise(address uintptr, size, advice int) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, address, uintptr(size), uintptr(advice))
}

// warmFreedBlock frees one untouched block for the allocator to carve up. The
// collection that this needs takes about a millisecond.
func warmFreedBlock(size int) {
	preferHugePages(make([]byte, size))
	warming.Store(true)
	runtime.GC()
}
