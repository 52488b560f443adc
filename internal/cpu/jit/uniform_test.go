package jit

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// A constant too large for a displacement sends a load down the path for any
// addresses. Its result must still reach the lanes that are not active.
func TestScalarAddressesWithHugeConstants(t *testing.T) {
	const text = `func "main" size 16, 2, 1 subgroup 32
		region 1 "in" buffer
		region 2 "out" buffer
		vbias = load 1, 0, 0 buffer
		vrow = add vbias, %s
		vindex = add vrow, 0x30000001
		vbit = and local.x, 1
		vodd:bool = ne vbit, 0
		if L1 vodd {
			vx = load 1, vindex, 0 buffer stride=4 size=%d
			vy = load 1, vx, 0 buffer stride=4
			store 2, local.index, 0, vy buffer stride=4
		} else {
		}`
	eachISA(t, func(t *testing.T, isa ISA) {
		for row, rows := range map[string][2]uint32{"0": {30, 30}, "local.y": {30, 40}} {
			for _, size := range []int{2, 4} {
				f, err := ir.Parse("test", fmt.Sprintf(text, row, size))
				if err != nil {
					t.Fatal(err)
				}
				in, got, want := []uint32{1<<32 - 0x30000000, 3, 4, 30, 40}, make([]uint32, 32), make([]uint32, 32)
				for i := 1; i < len(want); i += 2 {
					want[i] = rows[i/16]
				}
				faults, err := compile(t, f, isa).Run(t.Context(), &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: [][]byte{nil, view(in), view(got)}})
				if err != nil || len(faults) > 0 || !slices.Equal(got, want) {
					t.Errorf("row %s, size %d: got %v (faults %v, error %v), want %v", row, size, got, faults, err, want)
				}
			}
		}
	})
}
