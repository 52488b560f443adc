package check

import (
	"runtime"
	"runtime/metrics"

	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/diag"
)

func (k *Kernel) outOfMemory() error {
	return diag.Errorf(diag.Limit, diag.Position{}, "checking this dispatch needs more memory than the system has, or than the limit of %d MiB", k.options.MemoryLimit>>20).
		WithHelp("check fewer workgroups, or smaller buffers; or raise the limit with --check-memory (Options.CheckMemory)")
}

// heapGuard keeps the race detector within the limit. Its clocks share their parts
// too freely to be counted, so it watches how far Go's heap has grown.
type heapGuard struct {
	ceiling int64
	granted int64 // a size of the heap that the system has been found to allow
	work    int   // since it last looked
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// allows reports whether the detector may go on to so many more lanes.
func (g *heapGuard) allows(lanes int, limit int64) bool {
	const interval, step = 1 << 12, 128 << 20
	if g.work += lanes; g.work < interval {
		return true
	}
	size := heapBytes()
	if g.work = 0; g.ceiling == 0 {
		g.ceiling, g.granted = size+limit, size+step/8
	}
	if size > g.granted {
		if g.granted = size + step/4; !alloc.Available(step) {
			return false
		}
	}
	if size <= g.ceiling {
		return true
	}
	runtime.GC()
	return heapBytes() <= g.ceiling-limit/8 // with less room than that, it would do little but collect
}
