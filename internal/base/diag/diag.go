// Package diag holds diagnostics as data, so that text, JSON and SARIF all
// come from one value.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
)

// Position is a place in a file that the user gave. Line and Column count from
// 1, Column in bytes; zero means unknown.
type Position struct {
	File   string
	Line   int
	Column int
}

// String returns the known parts of "file:line:column".
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Note is a message about a place.
type Note struct {
	Position
	Message string
	Excerpt string // the source line, or the disassembled instruction where there is no source
	Width   int    // bytes of Excerpt to underline from Column
}

// String returns the place, if it is known, and the message.
func (n Note) String() string {
	if place := n.Position.String(); place != "" {
		return place + ": " + n.Message
	}
	return n.Message
}

// Diagnostic is one problem, with the other places that explain it.
type Diagnostic struct {
	Note
	ID      string // stable name of the rule: a Kind, a VUID, or empty
	Warning bool
	Related []Note
	Help    string // the usual cure
}

// String returns one line for the problem, and one for each related note.
func (d Diagnostic) String() string {
	text := d.Note.String()
	if d.ID != "" {
		text += " [" + d.ID + "]"
	}
	for _, note := range d.Related {
		text += "\n\t" + note.String()
	}
	return text
}

// Kind names a class of misbehaviour of a running shader.
type Kind string

// The kinds of finding.
const (
	DataRace          Kind = "data-race"
	OutOfBounds       Kind = "out-of-bounds"
	Uninitialized     Kind = "uninitialized"
	BarrierDivergence Kind = "barrier-divergence"
	InvalidPointer    Kind = "invalid-pointer"
	UndefinedResult   Kind = "undefined-result"
	Hang              Kind = "hang"
	MissingBarrier    Kind = "missing-barrier"
	NonFinite         Kind = "non-finite"
	DeviceLimit       Kind = "device-limit"
	// Expectation is a result that a test did not expect, and not a misbehaviour.
	Expectation Kind = "expectation"
)

// Class says whose fault an Error is.
type Class uint8

// The classes of Error.
const (
	Invalid     Class = iota // the input breaks a rule
	Unsupported              // the input is valid, but uses a feature that lockstep lacks
	Limit                    // the input is past a documented limit
	Internal                 // a bug in lockstep
	Usage                    // the request does not fit the shader or the machine: a missing binding, no such entry point
)

// Error is a failure with one or more diagnostics.
type Error struct {
	Class       Class
	Diagnostics []Diagnostic
}

// Errorf returns an Error with a single diagnostic.
func Errorf(class Class, at Position, format string, args ...any) *Error {
	note := Note{Position: at, Message: fmt.Sprintf(format, args...)}
	return &Error{Class: class, Diagnostics: []Diagnostic{{Note: note}}}
}

// Error returns one line for each diagnostic.
func (e *Error) Error() string {
	lines := make([]string, len(e.Diagnostics))
	for i, d := range e.Diagnostics {
		lines[i] = d.Note.String()
	}
	return strings.Join(lines, "\n")
}

// WithHelp sets the cure of the last diagnostic, and returns e.
func (e *Error) WithHelp(format string, args ...any) *Error {
	e.Diagnostics[len(e.Diagnostics)-1].Help = fmt.Sprintf(format, args...)
	return e
}

// Of returns the diagnostics of any error.
func Of(err error) []Diagnostic {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Diagnostics
	}
	return []Diagnostic{{Note: Note{Message: err.Error()}}}
}

// Recover, when deferred, turns a panic into an Internal error in *err. A panic
// with a Limit error, which is how memory runs out, stays that error.
func Recover(err *error) {
	cause := recover()
	if e, ok := cause.(*Error); ok && e.Class == Limit {
		*err = e
	} else if cause != nil {
		*err = Errorf(Internal, Position{}, "internal error: %v", cause).
			WithHelp("this is a bug in lockstep; please report it with the input and this trace:\n%s", debug.Stack())
	}
}

// Place gives a file to those of err's diagnostics that name none, and a line too
// if they lack it. It returns err.
func Place(err error, file string, line int) error {
	if e, ok := errors.AsType[*Error](err); ok {
		for i := range e.Diagnostics {
			if d := &e.Diagnostics[i]; d.File == "" {
				d.File, d.Line = file, cmp.Or(d.Line, line)
			}
		}
	}
	return err
}
