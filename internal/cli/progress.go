package cli

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep"
)

const (
	progressDelay    = time.Second
	progressInterval = 200 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// showProgress keeps a line on a terminal up to date once a dispatch has taken
// a second, until stop is called and erases it.
func showProgress(w io.Writer, d *lockstep.Dispatch) (stop func()) {
	if !isTerminal(w) {
		return func() {}
	}
	done := new(atomic.Uint64)
	d.Progress = done
	total := max(uint64(d.Groups[0])*uint64(d.Groups[1])*uint64(d.Groups[2]), 1)
	stopped, start := make(chan struct{}), time.Now()
	var painter sync.WaitGroup
	painter.Go(func() {
		for wait := progressDelay; ; wait = progressInterval {
			select {
			case <-time.After(wait):
				fmt.Fprint(w, clearLine+progressLine(done.Load(), total, time.Since(start)))
			case <-stopped:
				if wait != progressDelay {
					fmt.Fprint(w, clearLine)
				}
				return
			}
		}
	})
	return func() {
		close(stopped)
		painter.Wait()
	}
}

func progressLine(done, total uint64, elapsed time.Duration) string {
	line := fmt.Sprintf("%d of %d workgroups (%d%%), %v", done, total, 100*done/total, elapsed.Round(time.Second))
	if done > 0 && done < total {
		line += fmt.Sprintf(", about %.0fs left", elapsed.Seconds()*float64(total-done)/float64(done))
	}
	return line
}
