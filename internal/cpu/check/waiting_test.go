package check

import (
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

func TestOnlyWaitsTakeOneThread(t *testing.T) {
	const swap = "let r = atomicCompareExchangeWeak"
	for body, want := range map[string]bool{
		"while atomicLoad(&a[0]) < 9 {}":                                                           true,
		"while atomicOr(&a[0], 4) < 9 {}":                                                          true,
		"while (atomicAdd(&a[0], 2) & 1) == 0 {}":                                                  true,
		"while atomicAdd(&a[0], v) < 9 { v = 0; }":                                                 true,
		"while atomicXor(&a[0], 1) < 9 {}":                                                         true,
		"while atomicAdd(&a[0], 1) != 0 { atomicSub(&a[0], 1); }":                                  true,
		"while atomicLoad(&a[0]) < 9 { atomicAdd(&a[1], 1); }":                                     true,
		"while v < 9 { v += min(atomicLoad(&a[v]), 1); if v == 5 { continue; } plain[0] = v; }":    true,
		"while v < 9 { if atomicLoad(&a[v]) != 0 { v++; } }":                                       true,
		"loop { let t = atomicAdd(&a[0], 1); if t > 9 { break; } while atomicLoad(&a[t]) < 1 {} }": true,
		"loop { " + swap + "(&a[0], 0, 1); if r.exchanged { break; } }":                            true,
		"loop { " + swap + "(&a[0], v | 1, 0); if r.exchanged { break; } v = r.old_value; }":       true,
		"while v < 9 { " + swap + "(&a[0], v, v); v = r.old_value; }":                              true,

		"while atomicAdd(&a[0], 1) < 9 {}": false,
		"loop { let t = atomicAdd(&a[0], 1); if plain[t] == 0 { break; } atomicAdd(&a[1], t); }":                    false,
		"while (atomicAdd(&a[0], 2) & 0xffff) != 0 {}":                                                              false,
		"while v != 0 { v = plain[v]; }":                                                                            false,
		"for (; v < 99 && atomicLoad(&a[0]) == 0; v++) {}":                                                          false,
		"loop { " + swap + "(&a[v], 0, 1); if r.exchanged { break; } v = (v + 1) % 99; }":                           false,
		"loop { " + swap + "(&a[0], v, v * 3); if r.exchanged { break; } v = r.old_value; }":                        false,
		"loop { v = atomicLoad(&a[i]); if v > 9 { return; } " + swap + "(&a[i], v, 9); if r.exchanged { break; } }": false,
		"var done = false; while !done { " + swap + "(&a[i], v, v * 3); done = r.exchanged; v = r.old_value; }":     false,
	} {
		compiled, err := wgsl.Compile("k.wgsl", `
			@group(0) @binding(0) var<storage, read_write> a: array<atomic<u32>>;
			@group(0) @binding(1) var<storage, read_write> plain: array<u32>;
			@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
				var v = i;
				`+body+`
				plain[i] = v;
			}`, wgsl.Options{Unclamped: true})
		if err != nil {
			t.Fatal(err)
		}
		f, _ := lowerModule(t, compiled.Module, 32, opt.Checker, make([][]byte, 2), nil)
		if got := len(instrument.Waits(f)) > 0; got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
}
