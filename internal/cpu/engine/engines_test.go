// These tests hold every engine to the IR's definition: the interpreter, and the
// JIT for each instruction set that the CPU has.
package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

// backend is the JIT for an instruction set, or without one the interpreter.
type backend struct{ isa jit.ISA }

func eachEngine(t *testing.T, test func(*testing.T, backend)) {
	t.Run("interp", func(t *testing.T) { test(t, backend{}) })
	for _, isa := range jit.Available() {
		t.Run(string(isa), func(t *testing.T) { test(t, backend{isa}) })
	}
}

// compile may change f. The interpreter takes it as it is, so that no pass hides a fault of its own.
func (e backend) compile(t *testing.T, f *ir.Func) engine.Kernel {
	t.Helper()
	if err := ir.Verify(f); err != nil {
		t.Fatal(err)
	}
	if e.isa == jit.None {
		return interp.Compile(f)
	}
	if err := opt.Run(f, opt.Options{Target: opt.JIT, Verify: true}); err != nil {
		t.Fatal(err)
	}
	k, err := jit.Compile(f, jit.Options{ISA: e.isa})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { k.Close() })
	return k
}

func (e backend) run(t *testing.T, f *ir.Func, job *engine.Job) []engine.Fault {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	faults, err := e.compile(t, f).Run(ctx, job)
	if err != nil {
		t.Fatal(err)
	}
	return faults
}

func (e backend) mustRun(t *testing.T, f *ir.Func, job *engine.Job) {
	t.Helper()
	if faults := e.run(t, f, job); len(faults) > 0 {
		t.Fatalf("faults: %+v", faults)
	}
}
