package debug

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// outline is the structure of a marked kernel. A position counts its instructions in program order.
type outline struct {
	sites  []siteOutline // by ir.SiteID
	locals []local       // in the order of their first mention
}

type siteOutline struct {
	position int
	depth    int       // of calls
	loop     *interval // the innermost that it is in, or nil
}

type interval struct{ first, last int }

func (i *interval) has(position int) bool { return i.first <= position && position <= i.last }

// local is a variable as one inlined call sees it. SPIR-V has no scopes, so its own is
// from the first mention to the end of that body, or to the last mention if that is later.
type local struct {
	region ir.RegionID
	frame  ir.SiteID // the call
	scope  interval
}

func newOutline(k *Kernel) outline {
	type mention struct {
		region ir.RegionID
		frame  ir.SiteID
	}
	f, o, position := k.Func, outline{sites: make([]siteOutline, len(k.Func.Sites))}, 0
	for id, site := range f.Sites {
		if site.Caller != 0 {
			o.sites[id].depth = o.sites[site.Caller].depth + 1
		}
	}
	known, passed := map[mention]int{}, map[ir.RegionID]ir.SiteID{}
	var visit func(body []*ir.Instr, loop *interval)
	visit = func(body []*ir.Instr, loop *interval) {
		var declared []int
		for _, in := range body {
			position++
			if k.IsMarker(in) || in.Op.IsAccess() {
				o.sites[in.Site].position, o.sites[in.Site].loop = position, loop
			}
			switch {
			case in.Op == ir.OpLoop:
				inner := &interval{first: position}
				visit(in.Body, inner)
				inner.last = position
			case in.Op.IsConstruct():
				visit(in.Body, loop)
				visit(in.Else, loop)
			case in.Op.IsAccess() && in.Access.Space == ir.Private:
				region, _ := f.Constant(in.Args[ir.ArgRegion])
				m := mention{ir.RegionID(region), f.Sites[in.Site].Caller}
				role := k.Variables[m.region].Role
				if _, seen := passed[m.region]; !seen && role == lower.Argument && in.Op == ir.OpStore {
					passed[m.region] = m.frame // which knows it by another name
				}
				if caller, ok := passed[m.region]; ok && caller == m.frame || !slices.Contains([]lower.Role{lower.Local, lower.Argument, lower.Input, lower.Unnamed}, role) {
					continue
				}
				if _, seen := known[m]; !seen {
					known[m], declared = len(o.locals), append(declared, len(o.locals))
					o.locals = append(o.locals, local{m.region, m.frame, interval{first: position}})
					if in.Op == ir.OpLoad || role == lower.Argument { // the caller has set it
						o.locals[known[m]].scope.first = 0
					}
				}
				o.locals[known[m]].scope.last = position
			}
		}
		for _, i := range declared {
			o.locals[i].scope.last = position
		}
	}
	visit(f.Body, nil)
	return o
}

// cursor follows an invocation through its statements. A line has a marker in each
// of its blocks, and runs anew only if one of those comes again.
type cursor struct {
	passed []ir.SiteID // the markers of the statement so far
}

// advance reports whether the marker at site starts another statement.
func (c *cursor) advance(f *ir.Func, site ir.SiteID) (starts bool) {
	if starts = len(c.passed) == 0 || !sameStatement(f, c.passed[0], site) || slices.Contains(c.passed, site); starts {
		c.passed = c.passed[:0]
	}
	c.passed = append(c.passed, site)
	return starts
}

func sameStatement(f *ir.Func, x, y ir.SiteID) bool {
	a, b := &f.Sites[x], &f.Sites[y]
	return a.Position.Line == b.Position.Line && a.Position.Line != 0 && a.Caller == b.Caller && a.Position.File == b.Position.File
}

// site returns the latest marker, or zero before the first.
func (c *cursor) site() ir.SiteID {
	if len(c.passed) == 0 {
		return 0
	}
	return c.passed[len(c.passed)-1]
}
