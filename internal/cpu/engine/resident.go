package engine

import (
	"iter"
	"runtime"
	"slices"

	"github.com/lockstep/lockstep/internal/base/limits"
)

// A GPU holds many workgroups at once, and some kernels rely on that: their workgroups
// wait for each other. So a thread whose workgroup has spun for long takes in later ones
// as guests, each a coroutine with a worker of its own, and gives them turns. Spins are
// counted and not timed, so a dispatch on one thread still repeats exactly.

// Waiter is a Worker that can tell when its workgroup may be waiting for another.
type Waiter interface {
	// OnWait gives it the function to call then, and again for as long as that lasts.
	OnWait(wait func())
}

// guest runs workgroups until it has finished one that had to wait.
type guest func() (_ struct{}, waits bool)

// makeWay is what the worker of a share calls to wait.
func (d *dispatch) makeWay(s *share) {
	if d.job.MakesWay != nil && !d.job.MakesWay() {
		return
	}
	before := len(s.guests)
	if d.resumeGuests(s); len(s.guests) < before {
		return
	}
	for range before + 1 { // so that the turns are few, however many must meet
		if d.stop.Load() != 0 || d.next.Load() == d.job.NumGroups() || d.guests.Load() >= limits.ResidentWorkgroups-1 {
			runtime.Gosched()
			return
		}
		d.admit(s)
	}
}

func (d *dispatch) resumeGuests(s *share) {
	s.guests = slices.DeleteFunc(s.guests, func(resume guest) bool {
		_, waits := resume()
		return !waits
	})
}

func (d *dispatch) admit(s *share) {
	d.guests.Add(1)
	// A guest ends by itself, even when the dispatch is stopped.
	resume, _ := iter.Pull(func(yield func(struct{}) bool) {
		defer d.guests.Add(-1)
		w, waited := d.newWorker(), false
		w.(Waiter).OnWait(func() { waited = yield(struct{}{}) })
		w.Begin(d.job, &d.stop)
		for !waited && d.runNext(w) {
		}
		if faults := w.End(); len(faults.list) > 0 {
			s.faults = append(s.faults, faults)
		}
	})
	if _, waits := resume(); waits {
		s.guests = append(s.guests, resume)
	}
}
