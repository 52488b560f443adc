package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// BuildCommands builds the project's programs, and returns their folder.
func BuildCommands(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	Run(t, Tool(t, "go"), "build", "-o", dir, filepath.Join(Root(t), "cmd", "lockstep..."))
	return dir
}

// Run runs a command that must succeed, and returns its wall time.
func Run(t testing.TB, command ...string) time.Duration {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v: %v", cmd, err)
	}
	return time.Since(start)
}

// TakeTurns is the loop of a benchmark of whole processes. It returns the median
// wall time of each command, in milliseconds.
func TakeTurns(b *testing.B, commands ...[]string) []float64 {
	times := make([][]time.Duration, len(commands))
	for b.Loop() {
		for i, command := range commands {
			times[i] = append(times[i], Run(b, command...))
		}
	}
	b.ReportMetric(0, "ns/op")
	medians := make([]float64, len(commands))
	for i, all := range times {
		medians[i] = Median(all) / float64(time.Millisecond)
	}
	return medians
}

// Median returns the middle one of some measurements.
func Median[T time.Duration | float64](values []T) float64 {
	return float64(slices.Sorted(slices.Values(values))[len(values)/2])
}
