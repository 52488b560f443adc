//go:build !amd64

package jit

import "github.com/lockstep/lockstep/internal/cpu/jit/target"

// Available returns the instruction sets that this machine can run, the best first.
func Available() []ISA { return nil }

// Compile refuses every instruction set here, so nothing below is reached.

func newTarget(ISA) target.Target { return nil }

func flushInstructions([]byte) {}

func enter(_, _ uintptr) {}
