//go:build linux || darwin

package jit

import (
	"runtime"

	"golang.org/x/sys/cpu"

	"github.com/lockstep/lockstep/internal/cpu/jit/arm64"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// processorISAs returns the instruction sets that the processor has, the best first.
func processorISAs() []ISA { return []ISA{NEON} }

// newTarget returns the target of an available instruction set, with the options that this machine has.
func newTarget(ISA) target.Target {
	has := &cpu.ARM64
	// FPHP and ASIMDHP come together, and only the first is reported truly on macOS.
	return arm64.NewMachine(arm64.ISA{Atomics: has.HasATOMICS, Half: has.HasFPHP, Dot: has.HasASIMDDP, MixedDot: has.HasI8MM})
}

// flushInstructions makes new code visible to the instruction fetches of every core.
func flushInstructions(code []byte) {
	line := uintptr(64) // macOS does not let programs ask, and its own routine assumes this
	if runtime.GOOS != "darwin" {
		sizes := cacheType()
		line = 4 << min(sizes&15, sizes>>16&15)
	}
	flushLines(addressOf(code), addressOf(code)+uintptr(len(code)), line)
}

// cacheType returns CTR_EL0, which has the least lines of the instruction and data caches.
func cacheType() uint64

// flushLines cleans the data cache from start to end, and invalidates the instruction cache there.
func flushLines(start, end, line uintptr)

// enter calls entry with context in R26.
func enter(entry, context uintptr)
