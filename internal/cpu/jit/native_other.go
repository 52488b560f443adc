//go:build !amd64 && !(arm64 && (linux || darwin))

package jit

import "github.com/lockstep/lockstep/internal/cpu/jit/target"

// processorISAs returns the instruction sets that the processor has, the best first.
func processorISAs() []ISA { return nil }

// Compile refuses every instruction set here, so nothing below is reached.

func newTarget(ISA) target.Target { return nil }

func flushInstructions([]byte) {}

func enter(_, _ uintptr) {}
