package randprog

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// variety spreads the options that keep a program correct over seeds.
func variety(seed uint64) Options {
	o := Options{OutOfBounds: seed%4 == 1, Portable: seed%16 == 2}
	if seed%128 == 3 {
		o.Statements = 10 * defaultStatements
	}
	return o
}

func TestSameSeedSameProgram(t *testing.T) {
	a, b, other := Generate(7, Options{}), Generate(7, Options{}), Generate(8, Options{})
	if !bytes.Equal(a.Module.Encode(), b.Module.Encode()) || !bytes.Equal(a.Buffers[0], b.Buffers[0]) {
		t.Error("one seed gave two programs")
	}
	if bytes.Equal(a.Module.Encode(), other.Module.Encode()) {
		t.Error("two seeds gave one program")
	}
}

func TestSPIRVValAccepts(t *testing.T) {
	tool := testenv.Tool(t, "spirv-val")
	for seed := range uint64(100) {
		cmd := exec.Command(tool, "--target-env", "vulkan1.2", "--allow-vulkan-32-bit-bitwise", "-")
		cmd.Stdin = bytes.NewReader(Generate(seed, variety(seed)).Module.Encode())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("seed %d: %v\n%s", seed, err, out)
		}
	}
}
