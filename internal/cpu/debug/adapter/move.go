package adapter

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/go-dap"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/debug"
)

// move handles a request that sets the shader running, and reports whether it is one.
func (s *server) move(request dap.RequestMessage) bool {
	var id int
	var goal func(thread uint32) debug.Goal
	step := func(stride debug.Stride) func(uint32) debug.Goal {
		return func(thread uint32) debug.Goal { return s.Step(thread, stride) }
	}
	var body any
	backward := false
	switch r := request.(type) {
	case *dap.ConfigurationDoneRequest:
		if s.goal = s.Continue(0); s.config.StopOnEntry {
			s.goal = s.AnyStatement(debug.AtEntry, 0)
		}
		s.respond(r, nil, nil)
		return true
	case *dap.PauseRequest:
		if s.goal != nil {
			s.goal = s.AnyStatement(debug.AtPause, s.focus)
		}
		s.respond(r, nil, nil)
		return true
	case *dap.ContinueRequest:
		id, goal, body = r.Arguments.ThreadId, s.Continue, dap.ContinueResponseBody{AllThreadsContinued: true}
	case *dap.NextRequest:
		id, goal = r.Arguments.ThreadId, step(debug.Over)
	case *dap.StepInRequest:
		id, goal = r.Arguments.ThreadId, step(debug.Into)
	case *dap.StepOutRequest:
		id, goal = r.Arguments.ThreadId, step(debug.Out)
	case *dap.StepBackRequest:
		id, goal, backward = r.Arguments.ThreadId, s.StepBack, true
	case *dap.ReverseContinueRequest:
		id, goal, backward = r.Arguments.ThreadId, s.Continue, true
	default:
		return false
	}
	thread, err := s.thread(id)
	switch s.respond(request, body, err); {
	case err != nil:
	case backward:
		s.stopped(s.Backward(goal(thread)))
	default:
		s.goal, s.focus = goal(thread), thread
	}
	return true
}

var errNotStopped = errors.New("the shader is not stopped")

func (s *server) isStopped() bool { return s.goal == nil && s.Standing() }

// thread returns the local index of the thread with an id, which is one more.
func (s *server) thread(id int) (uint32, error) {
	switch {
	case !s.isStopped():
		return 0, errNotStopped
	case id < 1 || id > s.Func.Invocations():
		return 0, fmt.Errorf("there is no thread %d: they go from 1 to %d", id, s.Func.Invocations())
	}
	return uint32(id - 1), nil
}

func (s *server) stopped(stop debug.Stop) {
	s.goal, s.focus, s.frames, s.parents = nil, stop.Thread, nil, nil
	body := dap.StoppedEventBody{Reason: string(stop.Reason), ThreadId: int(stop.Thread) + 1, Text: stop.Text, AllThreadsStopped: true}
	if stop.Breakpoint != 0 {
		body.HitBreakpointIds = []int{stop.Breakpoint}
	}
	if stop.Text != "" {
		fmt.Fprintln(s, diag.Escape(stop.Text))
	}
	s.event("stopped", body)
}

func (s *server) finished() {
	const mostPrinted = 1000
	s.goal = nil
	printed := s.launched.Printed
	for _, message := range printed[:min(len(printed), mostPrinted)] {
		fmt.Fprintln(s, diag.Escape(strings.TrimSuffix(message, "\n")))
	}
	if len(printed) > mostPrinted {
		fmt.Fprintf(s, "… and %d more messages, which 'lockstep run' prints\n", len(printed)-mostPrinted)
	}
	s.event("exited", dap.ExitedEventBody{ExitCode: min(len(s.launched.Findings), 1)})
	s.event("terminated", nil)
}
