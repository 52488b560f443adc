// Package coverage puts what has run of shaders into words, and into lcov's format.
package coverage

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// Count is how many of something there are, and how many of them ran.
type Count struct {
	Ran   int `json:"ran"`
	Total int `json:"total"`
}

func (c *Count) add(ran bool) {
	if c.Total++; ran {
		c.Ran++
	}
}

// Summary is what a verdict says of a check.
type Summary struct {
	Lines        Count `json:"lines"`
	Instructions Count `json:"instructions,omitzero"` // of the modules that have no lines
	Branches     Count `json:"branches"`
	Barriers     Count `json:"barriers"`
	// Missed has the stretches that did not run, in order.
	Missed []Stretch `json:"missed"`
}

// Stretch is lines of a file, or instructions of a module, with none between them that ran.
type Stretch struct {
	File         string `json:"file"`
	First        int    `json:"first"`
	Last         int    `json:"last"`
	Instructions bool   `json:"instructions,omitempty"`
}

func (s Stretch) String() string {
	text := fmt.Sprint(diag.Escape(s.File), ":", s.First)
	if s.Instructions {
		text = fmt.Sprint(diag.Escape(s.File), " instruction ", s.First)
	}
	if s.Last > s.First {
		text += fmt.Sprint("-", s.Last)
	}
	return text
}

// line is the points of a line, or of an instruction that has none.
type line struct {
	file          string
	number        int
	isInstruction bool
	points        []lockstep.CoveragePoint
}

func (l *line) ran() bool {
	return slices.ContainsFunc(l.points, func(p lockstep.CoveragePoint) bool { return p.Ran })
}

// lines yields them in order.
func lines(points []lockstep.CoveragePoint) iter.Seq[line] {
	points = slices.SortedFunc(slices.Values(points), func(a, b lockstep.CoveragePoint) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Index, b.Index), cmp.Compare(a.Way, b.Way))
	})
	return func(yield func(line) bool) {
		for rest := points; len(rest) > 0; {
			first, n := rest[0], 1
			for n < len(rest) && rest[n].File == first.File && rest[n].Line == first.Line && (first.Line != 0 || rest[n].Index == first.Index) {
				n++
			}
			if !yield(line{first.File, cmp.Or(first.Line, first.Index), first.Line == 0, rest[:n]}) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Summarize counts points.
func Summarize(points []lockstep.CoveragePoint) *Summary {
	s, missing := &Summary{Missed: []Stretch{}}, false
	for l := range lines(points) {
		for _, p := range l.points {
			switch p.Kind {
			case lockstep.BranchPoint:
				s.Branches.add(p.Ran)
			case lockstep.BarrierPoint:
				s.Barriers.add(p.Ran)
			}
		}
		if l.isInstruction {
			s.Instructions.add(l.ran())
		} else {
			s.Lines.add(l.ran())
		}
		switch last := len(s.Missed) - 1; {
		case l.ran():
		case missing && s.Missed[last].File == l.file:
			s.Missed[last].Last = l.number
		default:
			s.Missed = append(s.Missed, Stretch{l.file, l.number, l.number, l.isInstruction})
		}
		missing = !l.ran()
	}
	return s
}

// String returns a line of counts and, if any did not run, a line with the first places.
func (s *Summary) String() string {
	const mostShown = 4
	var counts, places []string
	for i, c := range []Count{s.Lines, s.Instructions, s.Branches, s.Barriers} {
		if c.Total > 0 {
			counts = append(counts, fmt.Sprintf("%d of %d %s", c.Ran, c.Total, []string{"lines", "instructions", "branches", "barriers"}[i]))
		}
	}
	if counts == nil {
		return "ran no shader"
	}
	text := "ran " + strings.Join(counts, ", ")
	for _, stretch := range s.Missed[:min(len(s.Missed), mostShown)] {
		places = append(places, stretch.String())
	}
	if more := len(s.Missed) - mostShown; more > 0 {
		places = append(places, fmt.Sprintf("and %d more", more))
	}
	if places != nil {
		text += "\nnever ran: " + strings.Join(places, ", ")
	}
	return text
}
