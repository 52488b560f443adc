package memory

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

// uncollected is how far the heap grows before the first collection.
const uncollected = 48 << 20

// warming says that the next collection is Warm's.
var warming atomic.Bool

// PostponeCollection lets the process grow to 48 MiB before the collector first
// runs, instead of 4. Most commands end before then, and nearly all that a
// compiler allocates is live until it ends. It is for package main only.
func PostponeCollection() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(uncollected)
		resumeAfterCollection(debug.SetGCPercent(-1))
	}
}

func resumeAfterCollection(percent int) {
	// The next collection finds this object dead.
	runtime.AddCleanup(new(*int), func(percent int) {
		if warming.Swap(false) {
			resumeAfterCollection(percent)
			return
		}
		debug.SetMemoryLimit(math.MaxInt64)
		debug.SetGCPercent(percent)
	}, percent)
}

// Warm readies the heap of a new process for megabytes of small objects, whose
// page faults would take a third of a compiler's time. It asks for huge pages
// under one untouched block, and frees that for the allocator to carve up. The
// collection that this needs takes about a millisecond.
func Warm() {
	if runtime.GOOS == "linux" {
		preferHugePages(make([]byte, uncollected*2/3))
		warming.Store(true)
		runtime.GC()
	}
}
