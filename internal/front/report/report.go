// Package report turns places in source text into diagnostics, for every
// source language.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// Span is a range of bytes of a File.
type Span struct{ Start, End int32 }

// Range returns s. A syntax node that embeds its Span gets the method.
func (s Span) Range() Span { return s }

// To returns the span from the start of s to the end of last.
func (s Span) To(last Span) Span { return Span{s.Start, last.End} }

// File is a source text with its name.
type File struct {
	Name, Text string
	lines      []int32  // where each line starts
	origins    []origin // see FollowDirectives
	recent     int      // the line of the last Position, which the next is likely to be on or after
}

// NewFile indexes the lines of text, which end in LF, CRLF or CR.
func NewFile(name, text string) *File {
	lines := make([]int32, 1, 2+strings.Count(text, "\n"))
	at := 0
	for line := range strings.Lines(text) {
		for i := strings.IndexByte(line, '\r'); i >= 0 && line[i+1:] != "\n"; i = strings.IndexByte(line, '\r') {
			at, line = at+i+1, line[i+1:]
			lines = append(lines, int32(at))
		}
		if at += len(line); strings.HasSuffix(line, "\n") {
			lines = append(lines, int32(at))
		}
	}
	return &File{Name: name, Text: text, lines: lines, recent: 1}
}

// Slice returns the text of s.
func (f *File) Slice(s Span) string { return f.Text[s.Start:s.End] }

// Position returns where s starts.
func (f *File) Position(s Span) diag.Position {
	line := f.recent
	if line+1 < len(f.lines) && f.lines[line-1] <= s.Start && s.Start < f.lines[line+1] {
		if f.lines[line] <= s.Start {
			line++
		}
	} else {
		line, _ = slices.BinarySearch(f.lines, s.Start+1)
	}
	f.recent = line
	return diag.Position{File: f.Name, Line: line, Column: int(s.Start-f.lines[line-1]) + 1}
}

// Note returns a message about s, with the first line of s as its excerpt.
func (f *File) Note(s Span, format string, args ...any) diag.Note {
	at := f.Position(s)
	line := f.line(at.Line)
	width := max(1, min(int(s.End-s.Start), len(line)-at.Column+1))
	return diag.Note{Position: f.originOf(at), Message: fmt.Sprintf(format, args...), Excerpt: line, Width: width}
}

// Problem is a diagnostic under construction.
type Problem struct {
	diag.Diagnostic
	file *File
}

// Also adds another place that explains p.
func (p *Problem) Also(s Span, format string, args ...any) *Problem {
	p.Related = append(p.Related, p.file.Note(s, format, args...))
	return p
}

// Hint sets the usual cure.
func (p *Problem) Hint(format string, args ...any) *Problem {
	p.Help = fmt.Sprintf(format, args...)
	return p
}

// Suggest offers the candidate nearest to a misspelt name, if one is near.
func (p *Problem) Suggest(name string, candidates []string) *Problem {
	if near := nearest(name, candidates); near != "" {
		p.Hint("did you mean '%s'?", near)
	}
	return p
}

// Abandon unwinds to the enclosing Try.
func (p *Problem) Abandon() { Abandon() }

// List collects the problems of one file.
//
// A compiler reports several errors in one run by wrapping each statement and
// declaration in Try, and abandoning it at its first error. That spares every
// function in between from carrying invalid nodes.
type List struct {
	*File
	errors, warnings []*Problem
	class            diag.Class
	stopped          bool
}

// Open returns an empty List for the content of a file, less any byte order
// mark. Its error is a *diag.Error.
func Open(name, text string) (*List, error) {
	if len(text) > limits.SourceBytes {
		return nil, diag.Errorf(diag.Limit, diag.Position{File: name}, "a source file can have at most %d bytes", limits.SourceBytes)
	}
	return &List{File: NewFile(name, strings.TrimPrefix(text, "\uFEFF"))}, nil
}

// Errorf records that the program is invalid.
func (l *List) Errorf(s Span, format string, args ...any) *Problem {
	p := l.Draft(s, format, args...)
	l.Add(p)
	return p
}

// Failf records that the program is invalid, and abandons the enclosing Try.
func (l *List) Failf(s Span, format string, args ...any) {
	l.Errorf(s, format, args...).Abandon()
}

// Refusef records that the program is unsupported or past a limit, and
// abandons the whole file.
func (l *List) Refusef(class diag.Class, s Span, format string, args ...any) {
	if len(l.errors) == 0 {
		l.class = class
	}
	l.Errorf(s, format, args...)
	l.stopped = true
	Abandon()
}

// Warnf records a warning.
func (l *List) Warnf(s Span, format string, args ...any) *Problem {
	p := l.Draft(s, format, args...)
	p.Warning = true
	l.Add(p)
	return p
}

// Draft returns a problem that counts only once it is given to Add.
func (l *List) Draft(s Span, format string, args ...any) *Problem {
	return &Problem{Diagnostic: diag.Diagnostic{Note: l.Note(s, format, args...)}, file: l.File}
}

// Add records an error or a warning made by Draft.
func (l *List) Add(p *Problem) {
	if p.Warning && len(l.warnings) < limits.SourceErrors {
		l.warnings = append(l.warnings, p)
	} else if !p.Warning && !l.stopped {
		l.errors = append(l.errors, p)
		l.stopped = len(l.errors) == limits.SourceErrors
	}
}

type abandoned struct{}

// Abandon unwinds to the enclosing Try, for a fault that is already reported.
func Abandon() { panic(abandoned{}) }

// Try runs f and reports whether it finished. Once the list is Stopped it no
// longer runs anything.
func (l *List) Try(f func()) (finished bool) {
	if l.stopped {
		return false
	}
	defer func() {
		if r := recover(); r != nil && r != (abandoned{}) {
			panic(r)
		}
	}()
	f()
	return true
}

// Stopped reports whether the file was refused or has too many errors to go on.
func (l *List) Stopped() bool { return l.stopped }

// Failed reports whether there are errors.
func (l *List) Failed() bool { return len(l.errors) > 0 }

// Err returns the errors in source order as a *diag.Error, or nil.
func (l *List) Err() error {
	if !l.Failed() {
		return nil
	}
	return &diag.Error{Class: l.class, Diagnostics: inSourceOrder(l.errors)}
}

// Warnings returns the warnings in source order.
func (l *List) Warnings() []diag.Diagnostic { return inSourceOrder(l.warnings) }

func inSourceOrder(problems []*Problem) []diag.Diagnostic {
	var all []diag.Diagnostic
	for _, p := range problems {
		all = append(all, p.Diagnostic)
	}
	slices.SortStableFunc(all, func(a, b diag.Diagnostic) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column)
	})
	return all
}
