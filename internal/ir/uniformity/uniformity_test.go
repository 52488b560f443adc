package uniformity

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

func parse(t *testing.T, body string) *ir.Func {
	t.Helper()
	f, err := ir.Parse("test", "func \"main\" size 16, 4, 1 subgroup 32\nregion 1 \"data\" buffer\n"+body)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// Each case ends by storing the value that it asks about.
func TestUniform(t *testing.T) {
	const leave = "if L9 vc {\n %s\n } else {\n }\n"
	for name, c := range map[string]struct {
		body      string
		wave, all bool // for 16 invocations, and for the workgroup
	}{
		"a workgroup's id":   {"v = add group.x, 1", true, true},
		"a column":           {"v = add local.x, 1", false, false},
		"a row":              {"v = add local.y, 1", true, false},
		"the subgroup's id":  {"v = shr local.index, 5", true, false},
		"a reduction":        {"v = reduce add #32 local.index", true, false},
		"a plain load":       {"v = load 1, 0, 0 buffer", true, true},
		"an atomic load":     {"v = load 1, 0, 0 buffer flags=atomic", true, false},
		"a divergent choice": {"vc:bool = ult local.x, 3\n v = if L1 vc {\n exit L1 1\n } else {\n exit L1 2\n }", false, false},
		"a counter that leaves a divergent loop": {
			"v = loop L1 vi = 0 {\n vc:bool = eq vi, local.x\n" + fmt.Sprintf(leave, "exit L1 vi") + "vn = add vi, 1\n repeat L1 vn\n }", false, false,
		},
		"a parameter that the others shift into": {
			"v = loop L1 va = 0, vb = 0, vd = local.x {\n vc:bool = eq group.x, 0\n" + fmt.Sprintf(leave, "exit L1 va") + "repeat L1 vb, vd, 0\n }", false, false,
		},
		"a counter beside a parameter that varies": {
			"v = loop L1 vi = 0, vb = 0 {\n vc:bool = eq vi, 9\n" + fmt.Sprintf(leave, "exit L1 vi") + "vn = add vi, 1\n repeat L1 vn, local.x\n }", true, true,
		},
		"a constant from a loop that diverges on its second trip": {
			"v = loop L1 vi = 0 {\n vc:bool = eq vi, 9\n" + fmt.Sprintf(leave, "exit L1 1") + "repeat L1 local.x\n }", false, false,
		},
		"a counter that an inner loop passes to the outer": {
			"v = loop L1 vp = 0 {\n loop L2 vi = 0 {\n vc:bool = eq vi, local.x\n" + fmt.Sprintf(leave, "repeat L1 vi") + "vn = add vi, 1\n repeat L2 vn\n }\n exit L1 vp\n }", false, false,
		},
	} {
		f := parse(t, c.body+"\nstore 1, 0, 0, v buffer")
		v := f.Body[len(f.Body)-1].Args[ir.ArgData]
		if wave, all := Analyze(f, 16).Uniform(v), Analyze(f, 64).Uniform(v); wave != c.wave || all != c.all {
			t.Errorf("%s: uniform in a wave %t and in the workgroup %t, want %t and %t", name, wave, all, c.wave, c.all)
		}
	}
}

func TestPolling(t *testing.T) {
	for read, want := range map[string]bool{
		"load 1, 0, 0 buffer":                                 false,
		"load 1, 0, 0 buffer flags=coherent":                  true,
		"load 1, vi, 0 buffer stride=4 flags=coherent":        false,
		"load 1, vi, 0 buffer stride=4 flags=volatile":        true,
		"atomic add 1, vi, 0, 1 buffer stride=4 flags=atomic": true,
	} {
		f := parse(t, "loop L1 vi = 0 {\n v = "+read+"\n vc:bool = ne v, 0\n if L2 vc {\n exit L1\n } else {\n }\n vn = add vi, 1\n repeat L1 vn\n }")
		if got := Polling(f)[f.Body[0]]; got != want {
			t.Errorf("a loop that ends by %q polls: %t, want %t", read, got, want)
		}
	}
}
