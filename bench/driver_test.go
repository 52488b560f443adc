package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

const countingShader = `@id(0) override step: u32 = 1;
@group(0) @binding(0) var<storage, read_write> counters: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { counters[id.x] += step; }`

// buildDriver builds the command with the driver beside it, to compare with the driver
// that VK_DRIVER_FILES names. It returns the path of any file in their folder.
func buildDriver(b *testing.B) (in func(name string) string) {
	if os.Getenv("VK_DRIVER_FILES") == "" {
		testenv.Missing(b, "VK_DRIVER_FILES, naming the driver to compare with")
	}
	dir := testenv.BuildCommands(b)
	in = func(name string) string { return filepath.Join(dir, name) }
	testenv.Run(b, "go", "build", "-buildmode=c-shared", "-o", in("liblockstep_vulkan.so"), "../cmd/liblockstep_vulkan")
	return in
}

// BenchmarkDriver runs testdata/calls.c on the driver that VK_DRIVER_FILES names and
// on lockstep's, in turns, and reports how many times as fast lockstep's is at each job.
func BenchmarkDriver(b *testing.B) {
	in := buildDriver(b)
	testenv.Run(b, testenv.Tool(b, "cc"), "-O2", "testdata/calls.c", "-o", in("calls"), "-lvulkan")
	if err := os.WriteFile(in("count.wgsl"), []byte(countingShader), 0o666); err != nil {
		b.Fatal(err)
	}
	testenv.Run(b, in("lockstep"), "compile", in("count.wgsl"), "-o", in("count.spv"))
	b.Setenv("MESA_SHADER_CACHE_DISABLE", "true")

	theirs, ours := jobTimes{}, jobTimes{}
	for b.Loop() {
		theirs.add(b, in("calls"), in("count.spv"))
		ours.add(b, in("lockstep"), "exec", "--", in("calls"), in("count.spv"))
	}
	b.ReportMetric(0, "ns/op")
	for job, times := range ours {
		b.ReportMetric(testenv.Median(times), job+"-µs")
		b.ReportMetric(testenv.Median(theirs[job])/testenv.Median(times), job+"-speedup")
	}
}

// jobTimes has the microseconds of each job in each run.
type jobTimes map[string][]float64

func (times jobTimes) add(b *testing.B, command ...string) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%v: %v", cmd, err)
	}
	for line := range strings.Lines(string(out)) {
		var job string
		var microseconds float64
		if _, err := fmt.Sscan(line, &job, &microseconds); err != nil {
			b.Fatalf("%q: %v", line, err)
		}
		times[job] = append(times[job], microseconds)
	}
}
