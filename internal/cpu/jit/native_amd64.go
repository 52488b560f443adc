package jit

import (
	"golang.org/x/sys/cpu"

	"github.com/lockstep/lockstep/internal/cpu/jit/amd64"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// processorISAs returns the instruction sets that the processor has, the best first.
func processorISAs() []ISA {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2: // every such processor has F16C too
		return nil
	case x.HasAVX512F && x.HasAVX512VL && x.HasAVX512DQ && x.HasAVX512BW:
		return []ISA{AVX512, AVX2}
	}
	return []ISA{AVX2}
}

// newTarget returns the target of an available instruction set, with the options that this machine has.
func newTarget(isa ISA) target.Target {
	// AMX picks out Sapphire Rapids and its successors.
	return amd64.NewMachine(amd64.ISA{
		AVX512: isa == AVX512, FastGather: cpu.X86.HasAMXTile, VNNI: cpu.X86.HasAVX512VNNI, PopCount: cpu.X86.HasAVX512VPOPCNTDQ,
	})
}

// flushInstructions has nothing to do, as x86 keeps its instruction cache coherent.
func flushInstructions([]byte) {}

// enter calls entry with context in R15.
func enter(entry, context uintptr)
