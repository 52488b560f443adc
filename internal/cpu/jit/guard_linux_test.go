package jit

import (
	"bytes"
	"flag"
	"testing"

	"golang.org/x/sys/unix"
)

// The default is as far as a 32-bit offset reaches. An emulator runs out of memory on that, as it tracks every page.
var moatSize = flag.Int("moat", 1<<32, "how many bytes on each side of guarded memory fault, a multiple of the page size")

// Guarded returns size zero bytes that last as long as the test. One end of them
// touches memory that faults; at the other, the rest of the page must stay as it is.
func Guarded(t testing.TB, size int, atEnd bool) []byte {
	const canary = 0xa5
	moat := *moatSize
	page := unix.Getpagesize()
	length := (size + page) / page * page
	mapping, err := unix.Mmap(-1, 0, moat+length+moat, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		panic(err) // workers call this too, where a test cannot be stopped
	}
	pages := mapping[moat:][:length]
	if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		panic(err)
	}
	memory, rest := pages[:size:size], pages[size:]
	if atEnd {
		memory, rest = pages[length-size:length:length], pages[:length-size]
	}
	copy(rest, bytes.Repeat([]byte{canary}, len(rest)))
	t.Cleanup(func() {
		if bytes.Count(rest, []byte{canary}) != len(rest) {
			t.Errorf("the memory beside %d bytes was written", size)
		}
		if err := unix.Munmap(mapping); err != nil {
			t.Error(err)
		}
	})
	return memory
}

// GuardThreads makes the memory of each new thread Guarded, until the test ends.
func GuardThreads(t testing.TB, atEnd bool) {
	usual := allocate
	allocate = func(size int) []byte { return Guarded(t, size, atEnd) }
	t.Cleanup(func() { allocate = usual })
}
