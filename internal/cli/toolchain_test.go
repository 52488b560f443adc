package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

// syntheticModule returns a valid module of about a kilobyte for each function,
// with loops, selections, calls, names and constants in ordinary proportions.
func syntheticModule(functions int) *spirv.Module {
	b := spirv.NewBuilder(spirv.Version1_3)
	float, word := b.Float(32), b.Uint(32)
	total := b.Variable(spirv.StorageClassPrivate, float, 0)
	main := b.Function(b.Void())
	for n := range functions {
		f := b.Function(float, float)
		b.Name(f.ID, "step"+strconv.Itoa(n))
		i, x := f.Variable(word, b.ConstUint(0)), f.Parameters[0]
		update := func() {
			y := f.Load(total)
			for range 5 {
				y = f.GLSL(spirv.GLSLSin, float, f.Op(spirv.OpFAdd, float, f.Op(spirv.OpFMul, float, y, x), b.ConstFloat(float32(n)/7)))
			}
			f.Store(total, y)
		}
		f.Loop(func() spirv.ID { return f.Op(spirv.OpULessThan, b.Bool(), f.Load(i), b.ConstUint(8)) },
			func(_, _ spirv.ID) { f.If(f.Op(spirv.OpFOrdLessThan, b.Bool(), x, f.Load(total)), update, update) },
			func() { f.Store(i, f.Op(spirv.OpIAdd, word, f.Load(i), b.ConstUint(1))) })
		f.Return(f.Load(total))
		main.Call(f.ID, main.Load(total))
	}
	main.Return(0)
	b.EntryPoint(spirv.ExecutionModelGLCompute, main.ID, "main")
	b.ExecutionMode(main.ID, spirv.ExecutionModeLocalSize, 64, 1, 1)
	return b.Module()
}

// BenchmarkToolchain times as, dis and val as whole processes. SPIRV-Tools' program
// and ours take turns, and each figure is a median of wall time.
func BenchmarkToolchain(b *testing.B) {
	dir := testenv.BuildCommands(b)
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, kilobytes := range []int{1, 4, 1000, 10_000} {
		if err := os.WriteFile(in("in.spv"), syntheticModule(kilobytes).Encode(), 0o666); err != nil {
			b.Fatal(err)
		}
		testenv.Run(b, in("lockstep"), "dis", in("in.spv"), "-o", in("in.spvasm"))
		for _, args := range [][]string{
			{"as", in("in.spvasm"), "-o", in("out")},
			{"dis", in("in.spv"), "-o", in("out")},
			{"val", in("in.spv"), "--target-env", "vulkan1.1"},
		} {
			b.Run(fmt.Sprintf("%s/%dKB", args[0], kilobytes), func(b *testing.B) {
				ms := testenv.TakeTurns(b,
					append([]string{testenv.Tool(b, "spirv-"+args[0])}, args[1:]...),
					append([]string{in("lockstep")}, args...))
				b.ReportMetric(ms[0], "SPIRV-Tools-ms")
				b.ReportMetric(ms[0]/ms[1], "speedup")
			})
		}
	}
}
