package debug

import (
	"iter"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// Session steps through a dispatch. It stands at an event, inside the interpreter, so that
// all the state of that workgroup can be read. Its threads are the local indices of that workgroup.
type Session struct {
	*Replay
	Breakpoints

	pull    func() (*Event, bool)
	release func()
	event   *Event // nil before the start and after the end

	cursors  []cursor           // by local index
	starting []uint32           // the invocations that start a statement at the event
	arrivals map[arrival]uint64 // the time of the first
	globals  []Object
}

// arrival is an invocation of the workgroup at a finding.
type arrival struct {
	index   uint32
	finding int
}

// Stop is why a Session has stopped.
type Stop struct {
	Reason     Reason
	Thread     uint32
	Breakpoint int // its ID
	Text       string
}

// Reason has the values that the Debug Adapter Protocol gives it.
type Reason string

// The reasons.
const (
	AtEntry      Reason = "entry"
	AtStep       Reason = "step"
	AtPause      Reason = "pause"
	AtBreakpoint Reason = "breakpoint"
	AtData       Reason = "data breakpoint"
	AtFinding    Reason = "exception"
)

// Goal says whether a Session is to stop at the event where it stands.
type Goal func() (Stop, bool)

// NewSession returns a session that stands before the first workgroup.
func NewSession(r *Replay) *Session {
	s := &Session{Replay: r, cursors: make([]cursor, r.Func.Invocations()), arrivals: map[arrival]uint64{}, release: func() {}}
	s.Restart(0)
	return s
}

// Close ends the run, and puts memory back as it was.
func (s *Session) Close() error {
	s.release()
	return s.Replay.Close()
}

// Restart goes to just before a workgroup.
func (s *Session) Restart(group uint64) {
	s.release()
	s.event = nil
	s.pull, s.release = iter.Pull(s.events(group, s.Job.NumGroups()))
}

// Standing reports whether the session is inside a workgroup. Only then has it any state to show.
func (s *Session) Standing() bool { return s.event != nil }

// advance goes to the next event, if there is one.
func (s *Session) advance() (ok bool) {
	if s.event, ok = s.pull(); !ok {
		return false
	}
	e := s.event
	if s.starting = s.starting[:0]; e.Time == 1 {
		for i := range s.cursors {
			s.cursors[i].passed = s.cursors[i].passed[:0]
		}
		clear(s.arrivals)
	}
	if !s.IsStatement(e.Instr) {
		return true
	}
	for _, lane := range e.Lanes() {
		if index := e.invocation(lane).Index; s.cursors[index].advance(s.Func, e.Site) {
			s.starting = append(s.starting, index)
		}
	}
	for _, f := range s.findings[e.Site] {
		if key := (arrival{f.who.Index, f.id}); f.who.Group == e.Group && s.arrivals[key] == 0 && s.starts(f.who.Index) {
			s.arrivals[key] = e.Time
		}
	}
	return true
}

func (s *Session) starts(thread uint32) bool {
	_, found := slices.BinarySearch(s.starting, thread)
	return found
}

// Forward runs at most so many events, until a goal is met. If it was not and the session
// is still Standing, it can be called again.
func (s *Session) Forward(goal Goal, events int) (Stop, bool) {
	for ; events > 0 && s.advance(); events-- {
		if stop, ok := goal(); ok {
			return stop, true
		}
	}
	return Stop{}, false
}

// Backward goes to the last earlier event that meets a goal, or else to the start of the dispatch.
func (s *Session) Backward(goal Goal) Stop {
	group, now := s.event.Group, s.event.Time
	var last struct {
		Stop
		group, time uint64
	}
	// The present workgroup is the likeliest, and the cheapest to run again.
	for _, first := range slices.Compact([]uint64{group, 0}) {
		for s.Restart(first); s.advance() && (s.event.Group < group || first == group && s.event.Time < now); {
			if stop, ok := goal(); ok {
				last.Stop, last.group, last.time = stop, s.event.Group, s.event.Time
			}
		}
		if last.time != 0 {
			for s.Restart(last.group); s.advance() && s.event.Time < last.time; {
			}
			return last.Stop
		}
	}
	s.Restart(0)
	stop, _ := s.Forward(s.AnyStatement(AtEntry, 0), 1<<30)
	return stop
}

// AnyStatement is the goal of stopping at once, in the given thread if it is active.
func (s *Session) AnyStatement(reason Reason, thread uint32) Goal {
	return func() (Stop, bool) {
		if len(s.starting) > 0 && !s.starts(thread) {
			return Stop{Reason: reason, Thread: s.starting[0]}, true
		}
		return Stop{Reason: reason, Thread: thread}, len(s.starting) > 0
	}
}

// Continue is the goal of any breakpoint. Where several invocations meet one together, it prefers the given thread.
func (s *Session) Continue(thread uint32) Goal {
	return func() (Stop, bool) {
		if stop, ok := s.hit(func(index uint32) bool { return index == thread }); ok {
			return stop, true
		}
		return s.hit(func(index uint32) bool { return index != thread })
	}
}

// Stride says which statements a step passes over.
type Stride int

// The strides.
const (
	Into Stride = iota // none
	Over               // those of the functions that this one calls
	Out                // those of this function too
)

// Step is the goal of a thread's next statement, or of a breakpoint of its own before that.
// The other invocations move along with it.
func (s *Session) Step(thread uint32, stride Stride) Goal {
	origin, group := s.cursors[thread].site(), s.event.Group
	depth, called := s.sites[origin].depth, false
	return func() (Stop, bool) {
		if stop, ok := s.hit(func(index uint32) bool { return index == thread }); ok || !s.starts(thread) {
			return stop, ok
		}
		here := s.event.Site
		returned := called && sameStatement(s.Func, origin, here)
		called = s.sites[here].depth > depth
		passes := stride == Over && (called || returned) || stride == Out && s.sites[here].depth >= depth
		return Stop{Reason: AtStep, Thread: thread}, !passes || s.event.Group != group
	}
}

// StepBack is the goal, for Backward, of a thread's last statement outside any call that has returned.
func (s *Session) StepBack(thread uint32) Goal {
	depth, previous := s.sites[s.cursors[thread].site()].depth, ir.SiteID(0)
	return func() (Stop, bool) {
		if !s.starts(thread) {
			return Stop{}, false
		}
		here := s.event.Site
		returned := s.sites[previous].depth > s.sites[here].depth && s.sites[here].depth == depth
		previous = here
		return Stop{Reason: AtStep, Thread: thread}, s.sites[here].depth <= depth && !returned
	}
}
