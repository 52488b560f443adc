package lockstep

import "github.com/lockstep/lockstep/internal/base/diag"

// Error is a failure that concerns a shader or a request. errors.As also finds
// one in the errors of the packages spirv, amber and vulkan.
type Error struct {
	Class       Class
	Diagnostics []Finding // at least one
}

// Class says whose fault an Error is.
type Class uint8

// The classes of Error.
const (
	Invalid     Class = iota // the shader breaks a rule
	Unsupported              // it is valid, but uses a feature that the engine lacks
	Limit                    // it is past a documented limit
	Internal                 // a bug in lockstep
	Usage                    // the request does not fit the shader or the machine
)

// Error returns one line for each diagnostic.
func (e *Error) Error() string { return e.Unwrap().Error() }

// Unwrap returns the same failure as the Error of package spirv.
func (e *Error) Unwrap() error {
	return &diag.Error{Class: diag.Class(e.Class), Diagnostics: diag.Import(e.Diagnostics...)}
}

func errorOf(e *diag.Error) *Error {
	return &Error{Class(e.Class), diag.Export[Finding](e.Diagnostics...)}
}

func init() {
	diag.AsPublic = func(e *diag.Error, target any) bool {
		public, ok := target.(**Error)
		if ok {
			*public = errorOf(e)
		}
		return ok
	}
}

// export, when deferred, gives the error of a public function its public type.
func export(err *error) {
	if e, ok := (*err).(*diag.Error); ok {
		*err = errorOf(e)
	}
}

func usagef(format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Usage, diag.Position{}, format, args...)
}
