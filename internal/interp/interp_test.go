package interp

import (
	"testing"

	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

func run(t *testing.T, f *ir.Func, job *engine.Job) []engine.Fault {
	t.Helper()
	if err := ir.Verify(f); err != nil {
		t.Fatal(err)
	}
	faults, err := Compile(f).Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return faults
}

func mustRun(t *testing.T, f *ir.Func, job *engine.Job) {
	t.Helper()
	if faults := run(t, f, job); len(faults) > 0 {
		t.Fatalf("faults: %+v", faults)
	}
}
