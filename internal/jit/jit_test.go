package jit

import (
	"testing"

	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// eachISA runs test for each instruction set, or skips those that the CPU lacks.
func eachISA(t *testing.T, test func(t *testing.T, isa ISA)) {
	for _, isa := range []ISA{AVX2, AVX512} {
		t.Run(isa.String(), func(t *testing.T) {
			if isa > Best() {
				t.Skip("this CPU cannot run it")
			}
			test(t, isa)
		})
	}
}

// compile returns the kernel of f, which is legal for the JIT.
func compile(t *testing.T, f *ir.Func, isa ISA) engine.Kernel {
	k, err := Compile(f, Options{ISA: isa})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { k.Close() })
	return k
}
