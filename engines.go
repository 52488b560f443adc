package lockstep

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu"
	"github.com/lockstep/lockstep/internal/cpu/jit"
)

// ISAs returns the instruction sets that the JIT can use in this process, the best
// first. There are none where the system refuses it executable memory.
func ISAs() (isas []ISA) {
	for _, isa := range jit.Available() {
		isas = append(isas, ISA(isa))
	}
	return isas
}

// onCPU reports whether the options name no device but a CPU.
func (o *Options) onCPU() bool {
	_, isCPU := o.Device.(*CPU)
	return isCPU || o.Device == nil
}

// chooseEngine settles what the options leave to the machine.
func (o *Options) chooseEngine() error {
	available := ISAs()
	switch {
	case o.Engine != Auto && o.Engine != JIT && o.Engine != Interpreter:
		return usagef("there is no engine %q", o.Engine)
	case o.Check && !o.onCPU():
		return usagef("the checker runs only on the CPU")
	case (o.Coverage != nil || o.Order != 0) && !o.onCPU():
		return usagef("only the CPU gives coverage, or runs in a chosen order")
	case o.CheckMemory < 0:
		return usagef("the limit on the checker's memory is negative")
	case o.Debug.Specialize != SpecializeWhenHot && o.Debug.Specialize != SpecializeAlways && o.Debug.Specialize != SpecializeNever:
		return usagef("the JIT can be told to specialise always or never, not %q", o.Debug.Specialize)
	case !o.onCPU():
		return nil
	case o.Order != 0:
		o.Engine, o.Threads = Interpreter, 1
	case o.Engine == Interpreter || o.Engine == Auto && o.ISA == BestISA && len(available) == 0:
		o.Engine = Interpreter
	case len(available) == 0:
		return diag.Errorf(diag.Unsupported, diag.Position{}, "the JIT cannot run here").
			WithHelp("it needs amd64 with AVX2 or else arm64 on Linux or macOS, and a system that allows executable memory; the interpreter runs anywhere")
	case o.ISA == BestISA:
		o.Engine, o.ISA = JIT, available[0]
	case !slices.Contains(available, o.ISA):
		return diag.Errorf(diag.Unsupported, diag.Position{}, "this CPU lacks the instruction set %s", o.ISA)
	default:
		o.Engine = JIT
	}
	for _, stage := range o.Debug.Dump {
		if !slices.Contains(cpu.Stages(), stage) {
			return usagef("there is no stage %q to dump", stage).WithHelp("the stages are %s", strings.Join(cpu.Stages(), ", "))
		}
	}
	return nil
}

// jitISA returns the instruction set that chooseEngine chose, or None for the interpreter.
func (o *Options) jitISA() jit.ISA {
	if o.Engine != JIT {
		return jit.None
	}
	return jit.ISA(o.ISA)
}
