package alloc

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

// uncollected is how far the heap grows before the first collection.
const uncollected = 48 << 20

var (
	postponed atomic.Bool // the first collection is still to come
	warming   atomic.Bool // the next is Warm's, and does not count
)

// PostponeCollection lets the process grow to 48 MiB before the collector first
// runs, instead of 4. Most commands end before then, and nearly all that a
// compiler allocates is live until it ends. It is for package main only.
func PostponeCollection() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		postponed.Store(true)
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
		postponed.Store(false)
		debug.SetMemoryLimit(math.MaxInt64)
		debug.SetGCPercent(percent)
	}, percent)
}
