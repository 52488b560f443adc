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

// A shifted index is presumed to be aligned and not to wrap, and must be right when it is neither.
func TestShiftsOfUnknownOffsets(t *testing.T) {
	const text = `func "main" size 32, 1, 1 subgroup 32 robust
		region 1 "parameters" buffer
		region 2 "in" buffer
		region 3 "out" buffer
		voffset, vfirst = load 1, 0, 0 buffer
		vstep = shl local.index, 3
		vcolumn = add vstep, voffset
		vblock = shr vcolumn, 5
		vindex = sub vblock, vfirst
		vx = load 2, vindex, 0 buffer stride=4
		store 3, local.index, 0, vx buffer stride=4`
	eachISA(t, func(t *testing.T, isa ISA) {
		f, err := ir.Parse("test", text)
		if err != nil {
			t.Fatal(err)
		}
		kernel, in := compile(t, f, isa), []uint32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
		for _, offset := range []uint32{0, 96, 8, 31, 1<<32 - 32, 1<<32 - 96, 1<<32 - 40} {
			got, want := make([]uint32, 32), make([]uint32, 32)
			for i := range want {
				if index := (offset+8*uint32(i))>>5 - offset>>5; index < uint32(len(in)) {
					want[i] = in[index]
				}
			}
			memory := [][]byte{nil, view([]uint32{offset, offset >> 5}), view(in), view(got)}
			if _, err := kernel.Run(t.Context(), &engine.Job{Groups: [3]uint32{1, 1, 1}, Robust: true, Memory: memory}); err != nil || !slices.Equal(got, want) {
				t.Errorf("offset %#x: got %v (error %v), want %v", offset, got, err, want)
			}
		}
	})
}
