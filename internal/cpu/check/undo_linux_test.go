package check

import (
	"runtime/debug"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// A pointer could reach the input, so it has a shadow. The caller may still have mapped it read-only.
func TestRunningAgainWritesNothingThatWasOnlyRead(t *testing.T) {
	const size = 1 << 16
	in, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Munmap(in)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	k := compile(parse(t, `
		v = load 1, vid, 0 buffer stride=4
		vlast:bool = eq group.x, 255
		if L1 vlast {
			vregion = sub group.x, 253
			store vregion, 0, 0, v buffer
		}`), Options{})
	job := engine.Job{Groups: [3]uint32{size / 256, 1, 1}, Memory: [][]byte{nil, in, make([]byte, 4)}}
	if r := mustRun(t, k, job); len(r.Findings) != 1 {
		t.Errorf("got %+v, want one race", r)
	}
}
