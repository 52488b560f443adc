package debug

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Trace is the statements that an invocation ran.
type Trace struct {
	Invocation string `json:"invocation"`
	Steps      []Step `json:"steps"`
	// LeftOut statements came after the first half of Steps.
	LeftOut uint64 `json:"left_out,omitempty"`
}

// Step is one run of a statement.
type Step struct {
	Place
	Depth    int     `json:"depth"` // of calls
	Assigned []Value `json:"assigned,omitempty"`
	// More says that it assigned more than is shown.
	More bool `json:"more,omitempty"`
}

// mostAssigned bounds the stores of a Step, as copying an array is one statement.
const mostAssigned = 8

// Trace lists at most limit statements of an invocation: its first and its last.
func (r *Replay) Trace(who Invocation, limit int) *Trace {
	type statement struct {
		site   ir.SiteID
		stores []access
	}
	var (
		t          = &Trace{Invocation: r.Name(who), Steps: []Step{}}
		head, tail []statement
		current    *statement
		parameters []access // of a call, which its first statement shows
		at         cursor
	)
	for e := range r.events(who.Group, who.Group+1) {
		switch lane, active := e.lane(who.Index); {
		case !active:
		case r.IsStatement(e.Instr) && at.advance(r.Func, e.Site):
			list := &head
			if len(head) == limit/2 {
				if list = &tail; len(tail) == limit-limit/2 {
					tail, t.LeftOut = tail[1:], t.LeftOut+1
				}
			}
			*list = append(*list, statement{e.Site, parameters})
			current, parameters = &(*list)[len(*list)-1], nil
		case e.Op != ir.OpStore && e.Op != ir.OpAtomic || current == nil || !r.isOfInterest(e):
		case r.sites[e.Site].depth > r.sites[current.site].depth && len(parameters) <= mostAssigned:
			parameters = append(parameters, e.access(lane))
		case len(current.stores) <= mostAssigned:
			current.stores = append(current.stores, e.access(lane))
		}
	}
	for _, s := range append(head, tail...) {
		step := Step{Place: r.placeOf(s.site), Depth: r.sites[s.site].depth, More: len(s.stores) > mostAssigned}
		for i := range s.stores[:min(len(s.stores), mostAssigned)] {
			step.Assigned = append(step.Assigned, r.values(&s.stores[i], s.stores[i].bytesWritten(), nil)...)
		}
		step.Assigned = slices.Compact(step.Assigned) // a compiler may copy a parameter
		t.Steps = append(t.Steps, step)
	}
	return t
}

// isOfInterest reports whether a store is one that the source shows.
func (r *Replay) isOfInterest(e *Event) bool {
	if e.Access.Space != ir.Private {
		return true
	}
	region, _ := e.Address(0)
	_, marked := r.Marks[e.Site]
	return marked && r.Variables[region].Role != lower.Hidden
}
