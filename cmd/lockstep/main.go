// Command lockstep runs, checks, tests and compiles SPIR-V compute shaders.
package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/cli"
)

func main() {
	postponeCollection()
	os.Exit(cli.Main())
}

// postponeCollection lets the process grow to 48 MiB before the collector first
// runs, instead of 4. Most commands end before then, and nearly all that a
// compiler allocates is live until it ends.
func postponeCollection() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	percent := debug.SetGCPercent(-1)
	debug.SetMemoryLimit(48 << 20)
	// The first collection finds this object dead, and brings the usual pace back.
	runtime.AddCleanup(new(*int), func(percent int) {
		debug.SetMemoryLimit(math.MaxInt64)
		debug.SetGCPercent(percent)
	}, percent)
}
