package cpu

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/cpu/engine"
)

type kernelFor struct {
	engine.Kernel
	profile profile
}

// dispatch runs a profile that takes a millisecond, and returns what its code assumed.
func (vs *versions) dispatch(t *testing.T, p ...int64) profile {
	t.Helper()
	kernel, timed, _, err := vs.choose(p)
	if err != nil {
		t.Fatal(err)
	}
	if timed {
		vs.record(p, time.Millisecond)
	}
	if kernel == nil {
		return nil
	}
	assumed := kernel.(*kernelFor).profile
	if !assumed.covers(p) {
		t.Fatalf("%v runs on code for %v", p, assumed)
	}
	return assumed
}

func newVersions() *versions {
	return &versions{cost: 40 * time.Millisecond, compile: func(p profile) (engine.Kernel, error) { return &kernelFor{profile: slices.Clone(p)}, nil }}
}

func TestAProfileGetsAVersionOnceItHasTakenLongEnough(t *testing.T) {
	vs := newVersions()
	for i := range 6 {
		for _, size := range []int64{10, 20} {
			if got, want := vs.dispatch(t, 1, size) != nil, i >= 3; got != want {
				t.Errorf("dispatch %d of size %d has a version: %t, want %t", i, size, got, want)
			}
		}
	}
}

func TestDispatchesThatNeverRepeatShareAVersion(t *testing.T) {
	vs := newVersions()
	var got profile
	for frame := range int64(100) {
		got = vs.dispatch(t, 7, frame)
	}
	if want := (profile{7, unknown}); !slices.Equal(got, want) || len(vs.compiled) != 1 {
		t.Errorf("the last ran on %v, of %d versions; want %v alone", got, len(vs.compiled), want)
	}
	for range 5 {
		got = vs.dispatch(t, 7, 1000)
	}
	if want := (profile{7, 1000}); !slices.Equal(got, want) {
		t.Errorf("one that repeats ran on %v, want %v", got, want)
	}
}

func TestVersionsAreBounded(t *testing.T) {
	vs := newVersions()
	for i := range int64(20000) {
		vs.dispatch(t, i/500)
	}
	if len(vs.compiled) != mostVersions || len(vs.candidates) > mostCandidates {
		t.Errorf("%d versions and %d candidates", len(vs.compiled), len(vs.candidates))
	}
}

func TestTheGeneralKernelServesAProfileThatCannotBeCompiled(t *testing.T) {
	vs, attempts := newVersions(), 0
	vs.compile = func(profile) (engine.Kernel, error) {
		attempts++
		return (*kernelFor)(nil), errors.New("too large")
	}
	for range 20 {
		vs.dispatch(t, 1, 10)
	}
	if attempts != 1 {
		t.Errorf("it was compiled %d times", attempts)
	}
}
