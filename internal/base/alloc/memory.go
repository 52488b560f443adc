// Package alloc allocates the blocks whose size is the user's choice, and
// fits the heap to a short process.
package alloc

import (
	"runtime"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// arena is the step in which the runtime reserves addresses for its heap.
const arena = 64 << 20

// Bytes returns zeroed bytes that start on a cache line, so that no vector load
// of an aligned element straddles two. It panics as Expect does.
func Bytes(size int) []byte {
	const line = 64
	Expect(size)
	bytes := make([]byte, size+line)
	preferHugePages(bytes)
	skip := -int(uintptr(unsafe.Pointer(&bytes[0]))) & (line - 1)
	return bytes[skip : skip+size : skip+size]
}

// Expect comes before an allocation of size bytes. Go ends the process when the
// system refuses it memory, so Expect asks first, and if the answer is no it
// panics with an error that diag.Recover passes on.
func Expect(size int) {
	const small = 16 << 20 // not worth a system call
	if size >= small && !Available(size) {
		panic(diag.Errorf(diag.Limit, diag.Position{}, "out of memory: %d MiB more is past what the system allows this process", size>>20))
	}
}

// Available reports whether Go's heap can take size more bytes.
func Available(size int) bool { return systemHas(size+2*arena) || heapHas(size) }

// heapHas reports whether Go holds enough already: it never gives addresses back.
func heapHas(size int) bool {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapIdle >= uint64(size)
}
