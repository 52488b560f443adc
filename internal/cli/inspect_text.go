package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/cpu/debug"
)

func joinValues(values []debug.Value) string {
	const most = 8
	var texts []string
	for _, v := range values[:min(len(values), most)] {
		texts = append(texts, v.String())
	}
	if len(values) > most {
		texts = append(texts, "…")
	}
	return strings.Join(texts, ", ")
}

func shortPlace(p *debug.Place) string { return filepath.Base(p.File) + ":" + p.Number() }

func watchTable(w *debug.Watch) *table {
	t := new(table)
	t.add(fmt.Sprintf("%s: %s", w.Element, count(len(w.Accesses)+int(w.LeftOut), "access")))
	for i, a := range w.Accesses {
		if w.LeftOut > 0 && i == len(w.Accesses)-1 {
			t.add(fmt.Sprintf("  … %d more before the last; see --limit and --workgroup", w.LeftOut))
		}
		what := "reads " + joinValues(a.Read)
		if a.Read == nil {
			what = "writes " + joinValues(a.Written)
		} else if a.Written != nil {
			what = fmt.Sprintf("updates %s, from %s", joinValues(a.Written), a.Read[0].Value)
		}
		t.add("  "+shortPlace(&a.Place), a.Invocation, what, abridged(a.Source))
	}
	return t
}

func whyTable(root *debug.Cause) *table {
	t, cut := new(table), false
	_, home, _ := strings.Cut(root.Invocation, " of ")
	var add func(c *debug.Cause, first, rest, invocation string)
	add = func(c *debug.Cause, first, rest, invocation string) {
		var remarks []string
		if c.Index {
			remarks = append(remarks, "index")
		}
		if c.Invocation != "" && c.Invocation != invocation {
			if invocation = c.Invocation; c == root {
				remarks = append(remarks, invocation)
			} else {
				remarks = append(remarks, strings.TrimSuffix(invocation, " of "+home))
			}
		}
		if c.Repeats > 1 {
			remarks = append(remarks, fmt.Sprintf("last of %d such stores", c.Repeats))
		}
		value, place, source := joinValues(c.Values), "", ""
		if cut = cut || c.Note == "…"; c.Values == nil {
			value = c.Note
		} else if c.Note != "" {
			remarks = append(remarks, c.Note)
		}
		if c.Place != nil {
			place, source = shortPlace(c.Place), abridged(c.Source)
		}
		if remarks != nil {
			value += "  (" + strings.Join(remarks, ", ") + ")"
		}
		t.add(first+value, place, source)
		for i, cause := range c.Causes {
			if i < len(c.Causes)-1 {
				add(cause, rest+"├ ", rest+"│ ", invocation)
			} else {
				add(cause, rest+"└ ", rest+"  ", invocation)
			}
		}
	}
	if add(root, "", "", ""); cut {
		t.add("(…) has causes that are left out; see --depth and --limit")
	}
	return t
}

func traceTable(trace *debug.Trace) *table {
	t := new(table)
	t.add(fmt.Sprintf("%s: %s", trace.Invocation, count(len(trace.Steps)+int(trace.LeftOut), "statement")))
	for i, s := range trace.Steps {
		if trace.LeftOut > 0 && i == len(trace.Steps)/2 {
			t.add(fmt.Sprintf("  … %d more; see --limit", trace.LeftOut))
		}
		values := joinValues(s.Assigned)
		if s.More && !strings.HasSuffix(values, "…") {
			values += ", …"
		}
		t.add("  "+shortPlace(&s.Place), abridged(strings.Repeat("  ", s.Depth)+s.Source), values)
	}
	return t
}
