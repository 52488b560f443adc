package lockstep

import (
	"github.com/lockstep/lockstep/internal/base/diag"
)

type (
	// Error is a failure with a Class and one or more Diagnostics, each with a
	// File, Line, Column, Message and Help.
	Error = diag.Error
	// Class says whose fault an Error is.
	Class = diag.Class
	// Finding is a misbehaviour of a running shader. Its ID is one of
	// "data-race", "out-of-bounds", "uninitialized", "barrier-divergence",
	// "invalid-pointer", "undefined-result" and "hang". It has a File, Line,
	// Column and Message, and Related places such as the other side of a race.
	Finding = diag.Diagnostic
)

// The classes of Error.
const (
	Invalid     = diag.Invalid     // the shader breaks a rule
	Unsupported = diag.Unsupported // it is valid, but uses a feature that the engine lacks
	Limit       = diag.Limit       // it is past a documented limit
	Usage       = diag.Usage       // the request does not fit the shader or the machine
	Internal    = diag.Internal    // a bug in lockstep
)

func usagef(format string, args ...any) *Error {
	return diag.Errorf(diag.Usage, diag.Position{}, format, args...)
}
