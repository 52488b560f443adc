package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testenv"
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

// BenchmarkToolchain times as, dis and val against SPIRV-Tools, as whole processes.
func BenchmarkToolchain(b *testing.B) {
	dir := b.TempDir()
	lockstep, binary, text := filepath.Join(dir, "lockstep.exe"), filepath.Join(dir, "in.spv"), filepath.Join(dir, "in.spvasm")
	mustRun(b, testenv.Tool(b, "go"), "build", "-o", lockstep, "../../cmd/lockstep")
	for _, kilobytes := range []int{4, 1000, 10_000} {
		if err := os.WriteFile(binary, syntheticModule(kilobytes).Encode(), 0o666); err != nil {
			b.Fatal(err)
		}
		mustRun(b, lockstep, "dis", binary, "-o", text)
		for _, args := range [][]string{
			{"as", text, "-o", filepath.Join(dir, "out")},
			{"dis", binary, "-o", filepath.Join(dir, "out")},
			{"val", binary, "--target-env", "vulkan1.1"},
		} {
			name := fmt.Sprintf("%s/%dKB/", args[0], kilobytes)
			b.Run(name+"lockstep", func(b *testing.B) { timeProcess(b, lockstep, args) })
			b.Run(name+"spirv-tools", func(b *testing.B) { timeProcess(b, testenv.Tool(b, "spirv-"+args[0]), args[1:]) })
		}
	}
}

func timeProcess(b *testing.B, program string, args []string) {
	var cpu time.Duration
	for b.Loop() {
		state := mustRun(b, program, args...)
		cpu += state.UserTime() + state.SystemTime()
	}
	b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
}

func mustRun(b *testing.B, program string, args ...string) *os.ProcessState {
	b.Helper()
	cmd := exec.Command(program, args...)
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v: %s", cmd, err, out)
	}
	return cmd.ProcessState
}
