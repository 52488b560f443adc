package debug

import (
	"regexp"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// Breakpoints are where a Session stops.
type Breakpoints struct {
	// Lines holds breakpoints by the markers of their statements.
	Lines      map[ir.SiteID][]Breakpoint
	Data       []DataBreakpoint
	AtFindings bool

	findings map[ir.SiteID][]finding
}

// Breakpoint stops the invocations for which its condition, if it has one, is not zero.
type Breakpoint struct {
	ID        int
	Condition *Expression
}

// DataBreakpoint stops an invocation just after it has accessed an object.
type DataBreakpoint struct {
	Breakpoint
	Object
	Thread        uint32 // whose object it is, if that is a local variable
	Reads, Writes bool
}

type finding struct {
	id      int
	who     Invocation
	message string
}

// Statements returns the markers of each statement.
func (r *Replay) Statements() map[Place][]ir.SiteID {
	all := map[Place][]ir.SiteID{}
	ir.Walk(r.Func.Body, func(in *ir.Instr) {
		if r.IsStatement(in) {
			place := r.placeOf(in.Site)
			all[place] = append(all[place], in.Site)
		}
	})
	return all
}

// SetFindings makes a stop of each finding, where the invocation that it names first comes to its line.
func (s *Session) SetFindings(findings []diag.Diagnostic) {
	// A finding is text, which is written for Kernel.Invocation to read.
	named := regexp.MustCompile(`invocation (\d+|\([\d, ]+\)) of workgroup (\d+|\([\d, ]+\))`)
	s.findings = map[ir.SiteID][]finding{}
	statements := s.Statements()
	for id, d := range findings {
		who, err := s.Invocation(named.FindString(d.Message))
		for place, sites := range statements {
			if err != nil || place.File != d.File || place.Line != d.Line || d.Line == 0 && s.target.Describe(s.Func.Sites[sites[0]]).Excerpt != d.Excerpt {
				continue
			}
			for _, site := range sites {
				s.findings[site] = append(s.findings[site], finding{id, who, d.Message})
			}
		}
	}
}

// hit returns the first breakpoint that one of the chosen threads meets at the event.
func (s *Session) hit(chosen func(thread uint32) bool) (stop Stop, found bool) {
	e := s.event
	try := func(reason Reason, b Breakpoint, thread uint32) {
		if found || !chosen(thread) {
			return
		}
		stop, found = Stop{Reason: reason, Thread: thread, Breakpoint: b.ID}, true
		if b.Condition == nil {
			return
		}
		if n, err := s.scope(s.Stack(thread)[0]).number(b.Condition); err != nil {
			stop.Text = "the condition has an error: " + diag.Of(err)[0].Message
		} else {
			found = n.value != 0
		}
	}
	if len(s.starting) > 0 {
		for _, f := range s.findings[e.Site] {
			if s.AtFindings && chosen(f.who.Index) && s.arrivals[arrival{f.who.Index, f.id}] == e.Time {
				return Stop{Reason: AtFinding, Thread: f.who.Index, Text: f.message}, true
			}
		}
		for _, b := range s.Lines[e.Site] {
			for _, thread := range s.starting {
				try(AtBreakpoint, b, thread)
			}
		}
	}
	for i := range s.Data {
		if b := &s.Data[i]; e.Op.IsAccess() && (b.Reads && e.Op != ir.OpStore || b.Writes && e.Op != ir.OpLoad) {
			s.eachTouching(e, s.spanOfObject(b.Object), func(lane uint32) {
				if thread := e.invocation(lane).Index; b.space != ir.Private || thread == b.Thread {
					try(AtData, b.Breakpoint, thread)
				}
			})
		}
	}
	return stop, found
}
