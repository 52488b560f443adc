package explore

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlySlowRunsAreCutShortByTime(t *testing.T) {
	for name, test := range map[string]struct {
		took []time.Duration // in turn
		runs int
	}{
		"quick, until the deadline": {[]time.Duration{5 * time.Millisecond}, 201},
		"quick, but often stalled":  {[]time.Duration{time.Millisecond, time.Millisecond, time.Second}, 50},
		"slow":                      {[]time.Duration{300 * time.Millisecond}, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			var a allowance
			runs := 0
			for a.allow(time.Second, 50); !a.isSpent(); runs++ {
				took := test.took[runs%len(test.took)]
				time.Sleep(took)
				a.spend(took)
			}
			if runs != test.runs {
				t.Errorf("%s: got %d runs, want %d", name, runs, test.runs)
			}
		})
	}
}
