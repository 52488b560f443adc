package ir

import (
	"strings"
	"testing"
)

const header = `func "main" size 8, 2, 1 subgroup 4
region 1 "data" buffer data=00ff
region 2 "local; array" private size=8
var 0 b64
fault 0 out-of-bounds "index {0} is \"wild\""
`

const everyForm = header + `reset #2
v1:b64 = get #0
v2:b64 = fadd v1, -0.5d
set #0 v2
v3, v4 = load 1, local.x, 0x10000 buffer size=2 stride=4 disp=8 flags=volatile|nonprivate class=image
v5 = fma v3, 1e-45f, 0x7fc00000
v6:bool = slt v4, -3
check #0 v6, v4
v7 = taint #0 undef#0:b32, false
v8 = loop L1 v9 = group.z, v10:b64 = -1L {
  v11 = if L2 v6 {
    exit L1 v9
  } else {
    v12 = scan umax #4 v9
    exit L2 v12
  }
  block L3 {
    barrier scope=workgroup semantics=acquire|release orders=buffer|workgroup
  }
  repeat L1 v11, 0x123456789L
}
v13 = atomic compareexchange 1, 0, 0, v8, v7 buffer scope=device flags=atomic
store 2, 0, 0, v5, v13 private
`

func TestTextRoundTrips(t *testing.T) {
	f, err := Parse("test", everyForm)
	if err != nil {
		t.Fatal(err)
	}
	if got := f.String(); got != everyForm {
		t.Errorf("got:\n%s", got)
	}
	if listing := f.Listing(); !strings.Contains(listing, "reset #2  ; line 6\n") {
		t.Errorf("the listing has no source lines:\n%s", listing)
	}
}

func TestBadTextIsRefused(t *testing.T) {
	for _, c := range []struct{ body, want string }{
		{"v1 = frob 1", `test:6: unknown operation "frob"`},
		{"v1 = add v2, 1", `test:6: cannot read "v2"`},
		{"v1 = add 0x100000000, 1", "does not fit in 32 bits"},
		{"v1 = add 1, 1\nv1 = add 1, 1", `test:7: "v1" is not a new name`},
		{"block L1 {", "unexpected end of text"},
		{"}", "no body is open"},
		{"exit L9", `unknown label "L9"`},
		{"fence colour=red", `unknown attribute "colour="`},
		{strings.Repeat("block L {\n", maxParseDepth+1), "nest more than 1000 deep"},

		{"v1 = add 1, 1L", "wrong operands or results: v1 = add 1, 1L"},
		{"v1:bool = add true, true", "wrong operands or results"},
		{"v1 = add v1, 1", "v1 is not in scope"},
		{"block L1 {\nv1 = add 1, 1\n}\nv2 = add v1, 1", "is not in scope"},
		{"if L1 true {\nv1 = add 1, 1\n} else {\nv2 = add v1, 1\n}", "is not in scope"},
		{"loop L1 {\n}", "body has no terminator"},
		{"block L1 {\nexit L1\nexit L1\n}", "terminator inside a body"},
		{"block L1 {\n}\nblock L2 {\nexit L1\n}", "target is not an enclosing construct"},
		{"block L1 {\nrepeat L1\n}", "of the right kind"},
		{"v1 = block L1 {\nexit L1 true\n}", "wrong operands or results"},
		{"check #1 true", "no such check"},
		{"set #1 0", "no such variable"},
		{"reset #1", "not a private region"},
		{"v1 = scan add #2 0", "bad reduction"},
		{"v1 = load 1, 0, 0 workgroup", "region is in another space"},
		{"v1 = load 1, 0, 0 buffer size=3", "bad element size"},
		{"v1 = load 2, 0, 0 private disp=2", "not to aligned words"},
		{"store 1, 0, 0 buffer", "a store takes one to four elements"},
		{"v1 = atomic mul 1, 0, 0, 2 buffer flags=atomic", "bad atomic"},
	} {
		if _, err := Parse("test", header+c.body); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.body, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyForm)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse("fuzz", text)
		if err != nil {
			return
		}
		again, err := Parse("printed", parsed.String())
		if err != nil || again.String() != parsed.String() {
			t.Errorf("%v, from:\n%s", err, parsed)
		}
	})
}
