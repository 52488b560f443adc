package data

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"strconv"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
)

const (
	scalarsPerRow = 8
	// An abridged array shows this many rows at its start and its end, and an
	// array inside a row this many elements.
	headRows, tailRows         = 6, 2
	headElements, tailElements = 3, 1
)

type printer struct {
	*bufio.Writer
	value   *Value
	abridge bool
}

// Print shows the value by its type, a field at a time. Abridged, it shows only
// the ends of long arrays.
func (v *Value) Print(w io.Writer, abridge bool) error {
	p := &printer{bufio.NewWriter(w), v, abridge}
	if f, ok := v.form.(*picture); ok {
		fmt.Fprintf(p, "%s: %s\n", diag.Escape(v.Name), f)
		p.rows(f.tree(), 0)
	} else {
		p.named(v.Name, v.form.tree(), 0)
	}
	return p.Flush()
}

func (p *printer) named(name string, t *lockstep.Type, first int) {
	switch {
	case t.Kind == lockstep.KindStruct && t.Scalars > 0:
		for i, f := range t.Fields {
			p.named(name+selector(t, i), f.Type, first)
			first += f.Type.Scalars
		}
	case t.Kind == lockstep.KindArray && t.Scalars > 0:
		fmt.Fprintf(p, "%s: %s\n", diag.Escape(name), diag.Escape(t.String()))
		p.rows(t, first)
	default:
		fmt.Fprintf(p, "%s: %s = ", diag.Escape(name), diag.Escape(t.String()))
		p.inline(t, first)
		p.WriteByte('\n')
	}
}

// shown yields the indices below n that are to be printed, and -1 for a gap.
func (p *printer) shown(n, head, tail int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n; i++ {
			index := i
			if p.abridge && i == head && n > head+tail+1 {
				index, i = -1, n-tail-1
			}
			if !yield(index) {
				return
			}
		}
	}
}

func (p *printer) rows(t *lockstep.Type, first int) {
	perRow := 1
	if t.Elem.IsScalar() {
		perRow = scalarsPerRow
	}
	rows := (t.Len + perRow - 1) / perRow
	start := 0
	if selected, ok := p.value.form.(*part); ok {
		start = selected.start
	}
	width := len(strconv.Itoa(start+(rows-1)*perRow)) + len("[]")
	for row := range p.shown(rows, headRows, tailRows) {
		if row < 0 {
			fmt.Fprintf(p, "  %*s\n", width, "...")
			continue
		}
		fmt.Fprintf(p, "  %*s", width, "["+strconv.Itoa(start+row*perRow)+"]")
		for i := row * perRow; i < min((row+1)*perRow, t.Len); i++ {
			p.WriteByte(' ')
			p.inline(t.Elem, first+i*t.Elem.Scalars)
		}
		p.WriteByte('\n')
	}
}

func (p *printer) inline(t *lockstep.Type, first int) {
	switch {
	case t.IsScalar():
		p.Write(p.value.at(first).appendTo(p.AvailableBuffer()))
	case t.Scalars == 0:
		p.WriteString("[]")
	case t.IsWrapper():
		p.inline(t.Fields[0].Type, first)
	case t.Kind == lockstep.KindStruct:
		separator := "{"
		for _, f := range t.Fields {
			p.WriteString(separator)
			p.WriteString(diag.Escape(f.Name))
			p.WriteString(": ")
			p.inline(f.Type, first)
			separator, first = ", ", first+f.Type.Scalars
		}
		p.WriteByte('}')
	default:
		separator, end := "(", ")"
		if t.Kind == lockstep.KindArray {
			separator, end = "[", "]"
		}
		for i := range p.shown(t.Len, headElements, tailElements) {
			p.WriteString(separator)
			if separator = ", "; i < 0 {
				p.WriteString("...")
			} else {
				p.inline(t.Elem, first+i*t.Elem.Scalars)
			}
		}
		p.WriteString(end)
	}
}
