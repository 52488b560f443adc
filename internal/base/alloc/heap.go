package alloc

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
)

// uncollected is how far the heap grows before the first collection.
const uncollected = 48 << 20

// PostponeCollection lets the process grow to 48 MiB before the collector first
// runs, instead of 4. Most commands end before then, and nearly all that a
// compiler allocates is live until it ends. It is for package main only.
func PostponeCollection() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetMemoryLimit(uncollected)
	// The first collection finds this object dead.
	runtime.AddCleanup(new(*int), func(percent int) {
		debug.SetMemoryLimit(math.MaxInt64)
		debug.SetGCPercent(percent)
	}, debug.SetGCPercent(-1))
}
