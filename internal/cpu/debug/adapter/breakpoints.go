package adapter

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-dap"

	"github.com/lockstep/lockstep/internal/cpu/debug"
	"github.com/lockstep/lockstep/internal/ir"
)

const findingsFilter = "findings"

// breakpoints is what the client knows them by.
type breakpoints struct {
	lastID  int
	watched []debug.DataBreakpoint // by their data ids
}

func (b *breakpoints) next(condition string) (made debug.Breakpoint, answer dap.Breakpoint) {
	b.lastID++
	made.ID, answer = b.lastID, dap.Breakpoint{Id: b.lastID, Verified: true}
	if strings.TrimSpace(condition) != "" {
		var err error
		if made.Condition, err = debug.Parse(condition); err != nil {
			answer.Verified, answer.Message = false, explain(err)
		}
	}
	return made, answer
}

// setBreakpoints replaces those of a source. One on a line without code moves down to the next that has some.
func (s *server) setBreakpoints(args *dap.SetBreakpointsArguments) any {
	if s.Lines == nil {
		s.Lines = map[ir.SiteID][]debug.Breakpoint{}
	}
	var places []debug.Place
	meant := map[source]bool{}
	for place, sites := range s.statements {
		src := sourceOf(place)
		if _, known := meant[src]; !known {
			meant[src] = s.isSource(args.Source, src)
		}
		if meant[src] {
			places = append(places, place)
			for _, site := range sites {
				delete(s.Lines, site)
			}
		}
	}
	slices.SortFunc(places, func(a, b debug.Place) int { return lineOf(a) - lineOf(b) })
	answers := []dap.Breakpoint{}
	for _, given := range args.Breakpoints {
		made, answer := s.breakpoints.next(given.Condition)
		i := slices.IndexFunc(places, func(p debug.Place) bool { return lineOf(p) >= given.Line+1-s.lineBase })
		if i < 0 {
			answer.Verified, answer.Message = false, "the entry point has no code at this line or after it"
		} else if answer.Line = lineOf(places[i]) - 1 + s.lineBase; answer.Verified {
			for _, site := range s.statements[places[i]] {
				s.Lines[site] = append(s.Lines[site], made)
			}
		}
		answers = append(answers, answer)
	}
	return dap.SetBreakpointsResponseBody{Breakpoints: answers}
}

func (s *server) dataBreakpointInfo(args *dap.DataBreakpointInfoArguments) any {
	var found variable
	var err error
	if args.VariablesReference == 0 {
		found, err = s.evaluateIn(args.FrameId, args.Name)
	} else {
		found, err = s.child(args.VariablesReference, args.Name)
	}
	switch {
	case err != nil:
		return dap.DataBreakpointInfoResponseBody{Description: explain(err)}
	case found.object == nil:
		return dap.DataBreakpointInfoResponseBody{Description: "only a variable, or a part of one, can be watched"}
	}
	b := &s.breakpoints
	b.watched = append(b.watched, debug.DataBreakpoint{Object: *found.object, Thread: found.thread})
	return dap.DataBreakpointInfoResponseBody{
		DataId: strconv.Itoa(len(b.watched) - 1), Description: found.object.Name,
		AccessTypes: []dap.DataBreakpointAccessType{"read", "write", "readWrite"},
	}
}

func (s *server) setDataBreakpoints(args *dap.SetDataBreakpointsArguments) any {
	s.Data = nil
	answers := []dap.Breakpoint{}
	for _, given := range args.Breakpoints {
		made, answer := s.breakpoints.next(given.Condition)
		if i, err := strconv.Atoi(given.DataId); err != nil || i < 0 || i >= len(s.breakpoints.watched) {
			answer.Verified, answer.Message = false, "this data is of another session"
		} else if answer.Verified {
			b := s.breakpoints.watched[i]
			b.Breakpoint, b.Reads, b.Writes = made, strings.HasPrefix(string(given.AccessType), "read"), given.AccessType != "read"
			s.Data = append(s.Data, b)
		}
		answers = append(answers, answer)
	}
	return dap.SetDataBreakpointsResponseBody{Breakpoints: answers}
}
