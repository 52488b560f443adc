package jit_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/cpu/jit"
)

// initialMaps has what was there before any kernel, such as an emulator's page for returning from signals.
var initialMaps, _ = os.ReadFile("/proc/self/maps")

// executableBytes sums the process's new executable mappings that no file backs.
func executableBytes(t *testing.T) (total uint64) {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(maps)) {
		var start, end uint64
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil {
			t.Fatal(err)
		}
		if strings.HasPrefix(mode, "rwx") {
			t.Errorf("writable and executable: %s", line)
		}
		if anonymous := len(strings.Fields(line)) == 5; anonymous && mode[2] == 'x' && !strings.Contains(string(initialMaps), line) {
			total += end - start
		}
	}
	return total
}

// awaitCollection collects until no machine code is left. Cleanups run some time after a collection.
func awaitCollection(t *testing.T) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); executableBytes(t) > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes of machine code were not collected", executableBytes(t))
		}
		runtime.GC()
	}
}

func TestProgramsLeaveNoExecutableMemory(t *testing.T) {
	if jit.Best() == jit.None {
		t.Skip("this CPU has no JIT")
	}
	const increment = "@group(0) @binding(0) var<storage, read_write> n: u32; @compute @workgroup_size(1) fn main() { n++; }"
	shader, err := lockstep.Parse(t.Context(), "increment.wgsl", []byte(increment), lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	// compileMany returns programs that have each run once, and checks that they hold code.
	compileMany := func(t *testing.T) []*lockstep.Program {
		awaitCollection(t)
		programs, count := make([]*lockstep.Program, 10_000), []uint32{0}
		d := &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(count)}}}
		for i := range programs {
			if programs[i], err = shader.Compile(t.Context(), lockstep.Options{Engine: lockstep.JIT}); err == nil {
				_, err = programs[i].Dispatch(t.Context(), d)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if held := executableBytes(t); int(count[0]) != len(programs) || held < uint64(len(programs)) {
			t.Fatalf("%d programs ran, and hold %d bytes of code", count[0], held)
		}
		return programs
	}
	t.Run("closed", func(t *testing.T) {
		programs := compileMany(t)
		for _, p := range programs {
			if err := p.Close(); err != nil {
				t.Fatal(err)
			}
		}
		if left := executableBytes(t); left > 0 {
			t.Errorf("%d bytes of machine code are left", left)
		}
		runtime.KeepAlive(programs)
	})
	t.Run("collected", func(t *testing.T) {
		compileMany(t)
		awaitCollection(t)
	})
}
