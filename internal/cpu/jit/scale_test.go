package jit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

// repeated returns format for each i below n, where %[1]d is i and %[2]d is i+1.
func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

const (
	leaveLoop = "vdone:bool = eq group.x, 9\nif Lend vdone {\nexit L\n} else {\n}\n"
	storeEach = "store 1, v%[1]d, 0, %[2]d buffer stride=4\n"
)

// stresses are kernels with n of one thing.
var stresses = []struct {
	name string
	body func(n int) string
}{
	{"guards", func(n int) string {
		return "block L {\n" + repeated(n, "vc%[1]d:bool = eq local.index, group.x\nif L%[1]d vc%[1]d {\nexit L\n} else {\n}\nstore 1, local.index, 0, %[2]d buffer stride=4\n") + "}"
	}},
	{"barriers", func(n int) string {
		return repeated(n, "v%[1]d = load 1, local.index, %[2]d buffer stride=4\nbarrier scope=workgroup\n") + repeated(n, storeEach)
	}},
	{"regions", func(n int) string {
		return strings.Replace(repeated(n+1, "region %[2]d \"r%[1]d\" workgroup size=4\n"), "region 1 \"r0\" workgroup size=4\n", "", 1) +
			repeated(n, "v%[1]d = load 2, 0, %[2]d workgroup\n"+storeEach)
	}},
	{"inductions", func(n int) string {
		return "loop L " + repeated(n, "v%[1]d = local.index, ") + "{\n" + leaveLoop +
			repeated(n, "vn%[1]d = add v%[1]d, %[2]d\n"+storeEach) + "repeat L " + repeated(n, "vn%[1]d, ") + "\n}"
	}},
	{"shifting parameters", func(n int) string {
		return "loop L " + repeated(n, "v%[1]d = 0, ") + fmt.Sprintf("v%d = local.index {\n", n) + leaveLoop +
			repeated(n, storeEach) + "repeat L " + repeated(n, "v%[2]d, ") + "0\n}"
	}},
}

// BenchmarkCompileMany shows that the time for each thing does not grow with their number.
func BenchmarkCompileMany(b *testing.B) {
	if Best() == None {
		b.Skip("this CPU cannot run the JIT")
	}
	for _, stress := range stresses {
		for _, n := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("%s/%d", stress.name, n), func(b *testing.B) {
				text := "func \"main\" size 64, 1, 1 subgroup 8\nregion 1 \"data\" buffer\n" + stress.body(n)
				for b.Loop() {
					b.StopTimer()
					f, err := ir.Parse("stress", text)
					if err != nil {
						b.Fatal(err)
					}
					b.StartTimer()
					k, err := Compile(f, Options{ISA: Best()}) // without the verifier, which is not linear
					if err != nil {
						b.Fatal(err)
					}
					b.Cleanup(func() { k.Close() })
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/thing")
			})
		}
	}
}
