package lockstep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

// ISAs returns the instruction sets that the JIT can use on this machine, the best first.
func ISAs() (isas []ISA) {
	for _, isa := range jit.Available() {
		isas = append(isas, ISA(isa))
	}
	return isas
}

// chooseEngine settles what the options leave to the machine.
func (o *Options) chooseEngine() error {
	available := ISAs()
	switch {
	case o.Engine != Auto && o.Engine != JIT && o.Engine != Interpreter:
		return usagef("there is no engine %q", o.Engine)
	case o.Check && (o.Device != nil || o.Engine == JIT):
		return usagef("the checker runs only on the interpreter")
	case o.Device != nil:
		return nil
	case o.Check || o.Engine == Interpreter || o.Engine == Auto && o.ISA == BestISA && len(available) == 0:
		o.Engine = Interpreter
	case len(available) == 0:
		return diag.Errorf(diag.Unsupported, diag.Position{}, "there is no JIT for this CPU").WithHelp("it needs amd64 with AVX2; the interpreter runs anywhere")
	case o.ISA == BestISA:
		o.Engine, o.ISA = JIT, available[0]
	case !slices.Contains(available, o.ISA):
		return diag.Errorf(diag.Unsupported, diag.Position{}, "this CPU lacks the instruction set %s", o.ISA)
	default:
		o.Engine = JIT
	}
	return o.Debug.checkStages()
}

func (d *Debug) checkStages() error {
	for _, stage := range d.Dump {
		if stages := append([]string{"lower", "ir", "asm", "all"}, opt.Passes()...); !slices.Contains(stages, stage) {
			return usagef("there is no stage %q to dump", stage).WithHelp("the stages are %s", strings.Join(stages, ", "))
		}
	}
	return nil
}

func (d *Debug) wants(stage string) bool {
	return d.Output != nil && (slices.Contains(d.Dump, stage) || slices.Contains(d.Dump, "all"))
}

func (d *Debug) dump(stage string, f *ir.Func) {
	if d.wants(stage) {
		fmt.Fprintf(d.Output, "; %s\n%s\n", stage, f)
	}
}

// optimize runs the passes that the engine wants.
func (o *Options) optimize(f *ir.Func) error {
	how := opt.Options{Target: opt.Interpreter, Disable: o.Debug.DisablePasses, Verify: o.Debug.Verify, Dump: o.Debug.dump}
	if o.Check {
		how.Target = opt.Checker
	} else if o.Engine == JIT {
		how.Target = opt.JIT
	}
	if err := opt.Run(f, how); err != nil {
		return err
	}
	o.Debug.dump("ir", f)
	return nil
}

// generate makes optimised IR ready to run. A kernel that holds machine code is an io.Closer.
func (o *Options) generate(f *ir.Func) (engine.Kernel, error) {
	if o.Engine != JIT {
		return interp.Compile(f), nil
	}
	how := jit.Options{ISA: jit.ISA(o.ISA), Verify: o.Debug.Verify, PerfMap: o.Debug.PerfMap}
	if o.Debug.wants("asm") {
		how.Dump = o.Debug.Output
	}
	return jit.Compile(f, how)
}
