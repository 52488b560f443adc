package opt

import (
	"slices"
	"strings"
	"testing"
)

const withParameters = `func "main" size 64, 1, 1 subgroup 32
region 1 "push" buffer size=24
region 2 "data" buffer
vpitch, vscale, vend = load 1, 0, 0 buffer flags=invariant
vaddress:b64 = load 1, 0, 0 buffer size=8 disp=16 flags=invariant
vstart = low vaddress
loop L1 vi = vstart {
  vmore:bool = ult vi, vend
  if L2 vmore {
  } else {
    exit L1
  }
  vat = mul local.index, vpitch
  store 2, vat, vi, vscale buffer stride=4
  vnext = add vi, 4
  repeat L1 vnext
}
`

func TestParametersAreThoseThatSteer(t *testing.T) {
	got := Parameters(optimise(t, parse(t, "", withParameters), Options{}))
	if want := []Parameter{{1, 0}, {1, 8}, {1, 16}, {1, 20}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestKnownParametersAreFolded(t *testing.T) {
	known := map[Parameter]uint32{{1, 0}: 1, {1, 8}: 12, {1, 16}: 8, {1, 20}: 0}
	got := optimise(t, parse(t, "", withParameters), Options{Known: known}).String()
	if want := "\nstore 2, local.index, 0, v2 buffer stride=4 disp=8\n"; !strings.HasSuffix(got, want) || strings.Contains(got, "loop") {
		t.Errorf("got\n%s\nwant no loop, and the ending%s", got, want)
	}
}
