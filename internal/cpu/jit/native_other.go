//go:build !(linux && amd64)

package jit

import "errors"

// Best returns the best instruction set that this machine can run.
func Best() ISA { return None }

// Compile refuses every instruction set here, so nothing below is reached.

func fastGather() bool { return false }

type code struct{}

func newCode([]byte) (*code, error) { return nil, errors.ErrUnsupported }

func (*code) free() error { return nil }

func notePerfMap(uintptr, int, string) error { return nil }

func (*code) address(int) uintptr { return 0 }

func call(_, _ uintptr) {}
