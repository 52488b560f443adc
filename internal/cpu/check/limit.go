package check

import (
	"runtime"
	"runtime/metrics"

	"github.com/lockstep/lockstep/internal/base/diag"
)

func (k *Kernel) outOfMemory() error {
	return diag.Errorf(diag.Limit, diag.Position{}, "checking this dispatch needs more than the limit of %d MiB", k.options.MemoryLimit>>20).
		WithHelp("check fewer workgroups, or smaller buffers; or raise the limit with --check-memory (Options.CheckMemory)")
}

// heapGuard keeps the race detector within the limit. Its clocks share their parts
// too freely to be counted, so it watches how far Go's heap has grown.
type heapGuard struct {
	ceiling int64
	work    int // since it last looked
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// allows reports whether the detector may go on to so many more lanes.
func (g *heapGuard) allows(lanes int, limit int64) bool {
	const interval = 1 << 12
	if g.work += lanes; g.work < interval {
		return true
	}
	if g.work = 0; g.ceiling == 0 {
		g.ceiling = heapBytes() + limit
	}
	if heapBytes() <= g.ceiling {
		return true
	}
	runtime.GC()
	return heapBytes() <= g.ceiling-limit/8 // with less room than that, it would do little but collect
}
