package arm64_test

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/jit/arm64"
	"github.com/lockstep/lockstep/internal/cpu/jit/vectorize"
	"github.com/lockstep/lockstep/internal/ir"
)

func listing(t *testing.T, f *ir.Func, isa arm64.ISA) string {
	k, err := vectorize.Compile(f, arm64.NewMachine(isa), true)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := k.List(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// An emulator reorders nothing, so this reads the code. In the standard mapping of
// C++ to AArch64, an acquire fence is DMB ISHLD, and a release or acquire-release one
// is DMB ISH. A relaxed atomic then acquires with the first after it, and releases
// with the second before it.
func TestOrderings(t *testing.T) {
	// The data are single bytes and the flag is at 404, which tells them from all else that the code touches.
	lines := strings.NewReplacer(
		"WRITE", "store 1, 0, 0, group.x buffer size=1\n",
		"READ", "vx = load 1, 0, 0 buffer size=1 disp=1\nstore 1, 0, 0, vx buffer size=2 disp=2\n",
		"PUBLISH", "store 1, 0, 0, 1 buffer size=4 disp=404 flags=atomic",
		"WATCH", "vflag = load 1, 0, 0 buffer size=2 disp=404 flags=atomic",
		"KEEP", "store 1, 0, 0, vflag buffer size=2 disp=4\n",
		"ADD", "vold = atomic add 1, 0, 0, 1 buffer disp=8 flags=atomic",
		"DEVICE", "scope=device orders=buffer semantics=",
	)
	events := regexp.MustCompile(`dmb \w+|strb|ldrb|ldadd|ldxr|stxr|(str|ldrh) \w+, \[\w+,#404\]`)
	for _, c := range []struct {
		name, size, body, want string
		exclusive              bool
	}{
		{name: "release store", body: "WRITE PUBLISH DEVICErelease", want: "strb, dmb ish, str"},
		{name: "acquire load", body: "WATCH DEVICEacquire\nREAD KEEP", want: "ldrh, dmb ishld, ldrb"},
		{name: "release fence", body: "WRITE fence DEVICErelease\nPUBLISH", want: "strb, dmb ish, str"},
		{name: "acquire fence", body: "WATCH\nfence DEVICEacquire\nREAD KEEP", want: "ldrh, dmb ishld, ldrb"},
		{name: "full fence", body: "WRITE fence DEVICEacquire|release\nPUBLISH", want: "strb, dmb ish, str"},
		{name: "relaxed update", body: "WRITE ADD\nREAD", want: "strb, ldadd, ldrb"},
		{name: "update", body: "WRITE ADD DEVICEacquire|release\nREAD", want: "strb, dmb ish, ldadd, dmb ishld, ldrb"},
		{name: "exclusive update", body: "WRITE ADD DEVICEacquire|release\nREAD", exclusive: true, want: "strb, dmb ish, ldxr, stxr, dmb ishld, ldrb"},
		{name: "barrier", size: "256", body: "WRITE barrier DEVICEacquire|release\nPUBLISH", want: "strb, dmb ish, str"},
		{name: "barrier of one wave", size: "4", body: "WRITE barrier DEVICEacquire|release\nPUBLISH", want: "strb, dmb ish, str"},
		{name: "subgroup barrier", body: "WRITE subgroupbarrier DEVICEacquire|release\nPUBLISH", want: "strb, dmb ish, str"},
		{
			name: "barrier between coroutines", size: "256", want: "strb, dmb ish, str",
			body: "WRITE vsome:bool = ne local.x, group.y\nif L1 vsome {\nbarrier DEVICEacquire|release\n} else {\n}\nPUBLISH",
		},
		{name: "workgroup scope", body: "WRITE PUBLISH scope=workgroup orders=buffer semantics=release", want: "strb, str"},
		{name: "workgroup memory", body: "WRITE fence scope=device orders=workgroup semantics=release\nPUBLISH", want: "strb, str"},
		{name: "nobody watching", body: "WRITE fence DEVICEacquire|release\nREAD", want: "strb, ldrb"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, err := ir.Parse("test", "func \"main\" size "+cmp.Or(c.size, "1")+", 1, 1 subgroup 4\nregion 1 \"data\" buffer\n"+lines.Replace(c.body))
			if err != nil {
				t.Fatal(err)
			}
			text := listing(t, f, arm64.ISA{Atomics: !c.exclusive})
			var got []string
			hot, _, _ := strings.Cut(text[strings.Index(text, "start:"):], "ret\n")
			for _, event := range events.FindAllStringSubmatch(hot, -1) {
				if event[1] != "" {
					event[0] = event[1]
				}
				got = append(got, event[0])
			}
			if got := strings.Join(slices.Compact(got), ", "); got != c.want {
				t.Errorf("got %s, want %s, in\n%s", got, c.want, text)
			}
		})
	}
}
