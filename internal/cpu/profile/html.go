package profile

import (
	_ "embed"
	"html/template"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

//go:embed page.html
var pageTemplate string

// page is what the template shows. It needs no script: each line is a radio button.
type page struct {
	*Profile
	Title string
	Files []*listing
}

type listing struct {
	Name string
	Rows []*row
}

// row is a line of source. Only one that ran has counts.
type row struct {
	Number, Text string
	AfterGap     bool

	*Line
	ID       int
	Heat     float64 // from 0 to 1; a root, so that a lesser cost still shows
	Chosen   bool
	Wasteful [5]bool // by cell
	Problems []Advice
	Pictures []*picture
}

// The bounds of a page.
const (
	mostRows     = 5000
	mostPictured = 200
	contextLines = 20
)

// WriteHTML writes the profile as one page that needs no other file.
func (p *Profile) WriteHTML(w io.Writer, shader string) error {
	data := page{Profile: p, Title: filepath.Base(shader)}
	var rows []*row
	pictured, highest := p.Costliest(mostPictured), p.Costliest(1)
	shown := p.Costliest(mostRows)
	for i, l := range shown {
		if i == 0 || shown[i-1].File != l.File {
			data.Files = append(data.Files, &listing{Name: l.File})
		}
		r := &row{Number: l.Number(), Text: l.Source, Line: l, ID: i, Heat: math.Sqrt(ratio(l.Cost, highest[0].Cost)), Problems: p.problems(l)}
		if text, ok := p.target.Line(l.File, l.Line); ok {
			r.Text = text
		}
		for _, a := range r.Problems {
			r.Wasteful[slices.Index([]Problem{"", Divergence, BankConflicts, Uncoalesced, Collisions}, a.Problem)] = true
		}
		if r.Chosen = l == highest[0]; len(p.Advice) > 0 {
			r.Chosen = l.Place == p.Advice[0].Place
		}
		if slices.Contains(pictured, l) {
			r.Pictures = p.pictures(l)
		}
		file := data.Files[len(data.Files)-1]
		file.Rows, rows = append(file.Rows, r), append(rows, r)
	}
	for _, file := range data.Files {
		file.Rows = p.withContext(file)
	}
	t, err := template.New("").Funcs(template.FuncMap{
		"number": Number, "percent": Percent,
		"text": func(s string) string {
			return diag.Escape(strings.ReplaceAll(strings.TrimSuffix(s, "\r"), "\t", "    "))
		},
		"leftOut": func() int { return len(p.Lines) - len(shown) },
		"rowOf": func(a Advice) int {
			return slices.IndexFunc(rows, func(r *row) bool { return r.Place == a.Place })
		},
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, data)
}

// withContext adds the source around the lines that ran.
func (p *Profile) withContext(file *listing) (rows []*row) {
	next := 1 // the first line that is not listed yet
	add := func(r *row, number int) {
		r.AfterGap = number > next && len(rows) > 0
		rows, next = append(rows, r), number+1
	}
	fill := func(first, end int) {
		for n := max(first, next); n < end; n++ {
			if text, ok := p.target.Line(file.Name, n); ok {
				add(&row{Number: strconv.Itoa(n), Text: text}, n)
			}
		}
	}
	for i, r := range file.Rows {
		n, end := r.Line.Line, r.Line.Line+1+contextLines
		fill(n-contextLines, n)
		if add(r, n); i+1 < len(file.Rows) {
			end = min(end, file.Rows[i+1].Line.Line)
		}
		fill(n+1, end)
	}
	for len(rows) > 0 && rows[len(rows)-1].Line == nil && rows[len(rows)-1].Text == "" {
		rows = rows[:len(rows)-1]
	}
	return rows
}
