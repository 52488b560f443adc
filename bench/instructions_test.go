package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// BenchmarkInstructions counts the generated instructions that the first workgroups
// of each kernel execute, with NEON and with AVX2. It needs qemu-user 7.2.
func BenchmarkInstructions(b *testing.B) {
	neon, avx2 := emulated(b, "arm64", "qemu-aarch64"), emulated(b, "amd64", "qemu-x86_64")
	for _, source := range append(ownKernels(), testenv.Kernels(b)...) {
		b.Run(testenv.Stem(source), func(b *testing.B) {
			args := runArguments(b, source)
			for b.Loop() {
				arm, x86 := neon(b, args), avx2(b, args)
				b.ReportMetric(arm, "neon")
				b.ReportMetric(x86, "avx2")
				b.ReportMetric(arm/x86, "x-avx2")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// runArguments returns those of the command that runs two workgroups of a kernel.
func runArguments(b *testing.B, source string) []string {
	w, folder := testenv.ReadWorkload(b, source, 1), b.TempDir()
	file := func(name string, contents []byte) string {
		path := filepath.Join(folder, name+".bin")
		if err := os.WriteFile(path, contents, 0o666); err != nil {
			b.Fatal(err)
		}
		return path
	}
	args := []string{"run", source, "--engine", "jit", "--threads", "1", "--groups", "2", "--json"}
	if w.Push != nil {
		args = append(args, "--push", file("push", w.Push))
	}
	for i, buffer := range w.Buffers {
		args = append(args, "--bind", fmt.Sprintf("0:%d=%s", i, file(fmt.Sprint(i), buffer)))
	}
	return args
}

// emulated builds the command for an architecture, and returns a function that runs it and counts.
func emulated(b *testing.B, arch, qemu string) func(b *testing.B, args []string) float64 {
	program := filepath.Join(b.TempDir(), "lockstep")
	testenv.Run(b, "env", "CGO_ENABLED=0", "GOARCH="+arch, "go", "build", "-tags", "novulkan", "-o", program, "../cmd/lockstep")
	// This logs a line for each instruction above 4 GiB, where a static program has only generated code.
	tracing := []string{"-cpu", "max", "-singlestep", "-d", "exec,nochain", "-dfilter", "0x100000000..0xffffffffffff", program}
	qemu = testenv.Tool(b, qemu)
	return func(b *testing.B, args []string) (count float64) {
		cmd := exec.Command(qemu, append(tracing, args...)...)
		log, err := cmd.StderrPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			b.Fatal(err)
		}
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "Trace ") {
				count++
			} else {
				b.Log(lines.Text())
			}
		}
		if err := cmd.Wait(); err != nil {
			b.Fatal(err)
		}
		return count
	}
}
