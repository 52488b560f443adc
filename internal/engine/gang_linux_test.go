package engine

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheGangLeavesAndComesBack(t *testing.T) {
	for range 2 {
		meet(t, 4)
		for gang.size.Load() > 0 {
			time.Sleep(patience / 10)
		}
	}
}

// Users' tests may dispatch inside a bubble, while the gang lives outside it.
func TestTheGangServesABubble(t *testing.T) {
	meet(t, 4)
	synctest.Test(t, func(t *testing.T) { meet(t, 6) })
}

func TestASecondDispatchHasHelpersOfItsOwn(t *testing.T) {
	pool := newPool(1, func(group uint64, _ *atomic.Uint32) {
		if group == 0 {
			meet(t, 3)
		}
	})
	if _, err := pool.Run(t.Context(), &Job{Groups: [3]uint32{2, 1, 1}, Threads: 2}); err != nil {
		t.Error(err)
	}
}
