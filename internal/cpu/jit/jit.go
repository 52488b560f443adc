// Package jit runs kernels as machine code. It is the only package that touches
// executable memory; the code itself is made by package vectorize.
package jit

import (
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/jit/vectorize"
	"github.com/lockstep/lockstep/internal/ir"
)

// Options says how to compile.
type Options struct {
	ISA ISA // one of Available
	// Dump, if set, receives a listing of the machine code.
	Dump io.Writer
	// Verify checks the machine code before registers are allocated.
	Verify bool
	// PerfMap names the code to Linux's perf, in the file where that looks.
	PerfMap bool
}

// batchInvocations is about how many invocations a thread claims at once: enough
// that entering machine code costs nothing, few enough that progress shows.
const batchInvocations = 1 << 16

// Kernel is an engine.Kernel of machine code.
type Kernel struct {
	engine.Pool
	code *code
}

// Close frees the code now, rather than when the kernel is collected.
func (k *Kernel) Close() error {
	k.code.free()
	return nil
}

// Compile returns the kernel of f, which opt has prepared for the JIT and which
// must not be compiled again.
func Compile(f *ir.Func, options Options) (*Kernel, error) {
	if !slices.Contains(Available(), options.ISA) {
		return nil, diag.Errorf(diag.Unsupported, diag.Position{}, "this machine cannot run the JIT's %s code", options.ISA)
	}
	countSpins(f)
	k, err := vectorize.Compile(f, newTarget(options.ISA), options.Verify)
	if err != nil {
		return nil, err
	}
	code, err := newCode(k.Bytes)
	if err != nil {
		return nil, fmt.Errorf("mapping machine code: %w", err)
	}
	if options.Dump != nil {
		if err := k.List(options.Dump); err != nil {
			return nil, err
		}
	}
	if options.PerfMap {
		if err := notePerfMap(code.address(k.Text), len(k.Bytes)-k.Text, f.Name); err != nil {
			return nil, err
		}
	}
	k.Trim()
	kernel, declared := &Kernel{code: code}, f.WithoutBody()
	kernel.NewWorker = func() engine.Worker { return newWorker(declared, k, code) }
	if !k.Waits {
		kernel.Batch = uint64(batchInvocations / f.Invocations())
	}
	return kernel, nil
}
