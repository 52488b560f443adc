package lockstep

import (
	"context"
	"errors"
	"time"
)

// Program is a compiled entry point. It is safe for concurrent use.
type Program struct{}

// Compile validates the shader and compiles one entry point. Code that uses
// images is specialised on their formats and samplers, so it is compiled by
// the first dispatch with each combination.
func (s *Shader) Compile(ctx context.Context, options Options) (*Program, error) {
	return nil, errors.ErrUnsupported
}

// Interface returns what the program needs, which the caller must not modify.
func (p *Program) Interface() *Interface { return nil }

// Engine returns the name of what runs the program: "jit", "interp", or a
// Device's name.
func (p *Program) Engine() string { return "" }

// CompileTime returns the time from SPIR-V to executable code, without what
// dispatches report as their own.
func (p *Program) CompileTime() time.Duration { return 0 }

// Dispatch runs the program once and waits for it.
//
// A shader that misbehaves still runs to its end: the error is nil, and the
// result has Findings. If ctx ends first, the error is its cause, and the
// result has the findings so far, with a "hang" under the checker if the cause
// is a deadline.
func (p *Program) Dispatch(ctx context.Context, d *Dispatch) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// Close frees machine code and device objects now rather than when the program
// is collected. No dispatch may be running.
func (p *Program) Close() error { return nil }
