package vectorize

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/jit/amd64"
	"github.com/lockstep/lockstep/internal/ir"
)

func TestWhichLoadsReadAhead(t *testing.T) {
	const text = `func "main" size 64, 1, 1 subgroup 32
		region 1 "in" buffer
		region 2 "out" buffer
		vrow = mul local.index, 100
		vlast = load 1, 0, 0 buffer flags=invariant
		loop L1 vk = 0 {
			vdone:bool = eq vk, vlast
			if L2 vdone {
				exit L1
			} else {
			}
			vi = add vrow, vk
			%s
			vnext = add vk, 1
			repeat L1 vnext
		}`
	const load = "vx = load 1, vi, 0 buffer stride=4\n"
	for body, want := range map[string]int{
		load: 1,
		"vj = umin vi, vlast\nvx = load 1, vj, 0 buffer stride=4":                1,
		"vx, vy = load 1, vi, 0 buffer stride=8":                                 1,
		"vx = load 1, vi, 0 buffer stride=8":                                     0, // every other word
		"vj = add local.index, vk\nvx = load 1, vj, 0 buffer stride=4":           0, // neighbouring lanes
		"vj = sub vrow, vk\nvx = load 1, vj, 0 buffer stride=4":                  0,
		"vx = load 1, vi, 0 buffer stride=4 flags=coherent":                      0,
		load + "store 2, vi, 0, vx buffer stride=4":                              0, // the buffers may be one
		load + "fence scope=device semantics=acquire orders=buffer":              0,
		load + "vflag = load 2, 0, 0 buffer flags=atomic":                        0,
		"vodd:bool = ult vk, local.index\nif L3 vodd {\n" + load + "} else {\n}": 0,
	} {
		f, err := ir.Parse("test", fmt.Sprintf(text, body))
		if err != nil {
			t.Fatal(err)
		}
		m := amd64.NewMachine(amd64.ISA{})
		c := &compiler{Target: m, Builder: m.Base(), kernel: new(Kernel), f: f, slots: make(map[ir.Value]int32)}
		c.prepare()
		if got := len(c.findWalks(f.Body[len(f.Body)-1])); got != want {
			t.Errorf("%d loads read ahead, want %d, in:\n%s", got, want, body)
		}
	}
}
