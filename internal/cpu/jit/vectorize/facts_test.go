package vectorize

import (
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

// Only speed depends on this, so no comparison of results would notice if
// package opt came to expand divisions in another way.
func TestLegalizedDivisionsAreRecognised(t *testing.T) {
	for _, op := range []string{"udiv", "sdiv", "urem", "srem"} {
		f, err := ir.Parse("test", `func "main" size 64, 1, 1 subgroup 8
			region 1 "data" buffer
			vindex = `+op+` local.index, groups.x
			store 1, vindex, 0, 1 buffer stride=4`)
		if err != nil {
			t.Fatal(err)
		}
		if err := opt.Run(f, opt.Options{Target: opt.JIT}); err != nil {
			t.Fatal(err)
		}
		c := &compiler{kernel: new(Kernel), f: f}
		c.prepare()
		if got := c.divisions[f.Body[len(f.Body)-1].Args[ir.ArgIndex]]; got != 1 {
			t.Errorf("%s: got %d divisions in the index, want 1", op, got)
		}
	}
}
