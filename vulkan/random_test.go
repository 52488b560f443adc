package vulkan_test

import (
	"bytes"
	"errors"
	"flag"
	"slices"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/randprog"
)

var programs = flag.Uint64("programs", 4, "how many random programs to compare with the device")

// runRandom returns the final buffers of p.
func runRandom(t *testing.T, p *randprog.Program, device lockstep.Device) ([][]byte, error) {
	shader, err := lockstep.NewShader(p.Module, "")
	if err != nil {
		return nil, err
	}
	program, err := shader.Compile(t.Context(), lockstep.Options{Device: device, SubgroupSize: p.SubgroupSize})
	if err != nil {
		return nil, err
	}
	defer program.Close()
	work := lockstep.Dispatch{Groups: p.Groups, Push: p.Push}
	var buffers [][]byte
	for i, data := range p.Buffers {
		buffers = append(buffers, slices.Clone(data))
		work.Bindings = append(work.Bindings, lockstep.Binding{Binding: uint32(i), Buffer: buffers[i]})
	}
	_, err = program.Dispatch(t.Context(), &work)
	return buffers, err
}

// TestRandomPrograms checks lowering, which the CPU engines share, against a
// compiler that shares nothing with them.
func TestRandomPrograms(t *testing.T) {
	device := open(t)
	var compared uint64
	for seed := range *programs {
		p := randprog.Generate(seed, randprog.Options{Portable: true, SubgroupSize: device.Info().MaxSubgroupSize})
		want, err := runRandom(t, p, nil)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		got, err := runRandom(t, p, device)
		if e, ok := errors.AsType[*lockstep.Error](err); ok && e.Class == lockstep.Unsupported {
			t.Logf("seed %d: %v", seed, err)
			continue
		}
		if compared++; err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("seed %d: the device gives other bytes (error: %v)", seed, err)
		}
	}
	if t.Logf("compared %d programs on %s", compared, device.Info().Name); compared == 0 {
		t.Skip("the device lacks features that every program needs")
	}
}
