package lockstep

import "github.com/lockstep/lockstep/internal/base/diag"

// Finding is a misbehaviour of a running shader, a compiler's warning, or one
// cause of an Error.
type Finding struct {
	// ID is one of the kinds of finding, the name of a rule, or empty.
	ID      string
	Warning bool

	// Line and Column count from 1, Column in bytes. Zero means unknown.
	File         string
	Line, Column int
	Message      string
	Excerpt      string // the line of source, or the instruction where there is none
	Width        int    // bytes of Excerpt to underline from Column

	Related []Note // such as the other side of a race
	Help    string // the usual cure
}

// Note is another place that explains a Finding. Its fields mean the same.
type Note struct {
	File         string
	Line, Column int
	Message      string
	Excerpt      string
	Width        int
}

// The kinds of finding, which are values of Finding.ID.
const (
	DataRace          = "data-race"
	OutOfBounds       = "out-of-bounds"
	Uninitialized     = "uninitialized"
	BarrierDivergence = "barrier-divergence"
	InvalidPointer    = "invalid-pointer"
	UndefinedResult   = "undefined-result"
	Hang              = "hang"
	// MissingBarrier is between commands, so only the Vulkan driver reports it.
	MissingBarrier = "missing-barrier"
	// These are warnings.
	NonFinite   = "non-finite"
	DeviceLimit = "device-limit"
)

// String returns one line for the finding, and one for each related note.
func (f Finding) String() string { return diag.Import(f)[0].String() }

// String returns the place, if it is known, and the message.
func (n Note) String() string {
	return Finding{File: n.File, Line: n.Line, Column: n.Column, Message: n.Message}.String()
}

// MarshalJSON gives the form that the command's --json does.
func (f Finding) MarshalJSON() ([]byte, error) { return diag.Import(f)[0].MarshalJSON() }
