package driver

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// watchdog ends a dispatch that runs past the timeout. A timer for each would cost
// as much as a small dispatch, so there is one, which looks at how long the current
// dispatch has run. The device is lost then, so one context serves them all.
type watchdog struct {
	context context.Context
	cancel  context.CancelCauseFunc
	started atomic.Int64 // the clock at the start of the dispatch; zero between them

	mu    sync.Mutex
	timer *time.Timer
}

var epoch = time.Now()

// clock is the time of timestamps and of the watchdog.
func clock() time.Duration { return time.Since(epoch) }

// timeoutError is a deadline, which is how the checker knows to report a hang.
type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("it did not finish in %v; --timeout or LOCKSTEP_TIMEOUT allows more", time.Duration(e))
}

func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

// start takes zero for no timeout.
func (w *watchdog) start(timeout time.Duration) {
	w.context, w.cancel = context.WithCancelCause(context.Background())
	if timeout > 0 {
		w.lookAfter(timeout, timeout)
	}
}

func (w *watchdog) lookAfter(delay, timeout time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.context.Err() != nil {
		return
	}
	w.timer = time.AfterFunc(delay, func() {
		left, now := timeout, clock()
		if started := time.Duration(w.started.Load()); started != 0 {
			left -= now - started
		}
		if left > 0 {
			w.lookAfter(left, timeout)
		} else {
			w.cancel(timeoutError(timeout))
		}
	})
}

func (w *watchdog) stop(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cancel(cause); w.timer != nil {
		w.timer.Stop()
	}
}
