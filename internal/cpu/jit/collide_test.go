package jit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// Lanes at one address take their turns in order, so even floats and the old values are the interpreter's.
func TestCollidingAtomicsGoInOrder(t *testing.T) {
	const text = `func "main" size 128, 1, 1 subgroup 32
		region 1 "lanes" buffer
		region 2 "cells" buffer
		vx%[1]s = load 1, local.index, 0 buffer size=%[2]d stride=32
		vexpected%[1]s = load 1, local.index, 0 buffer size=%[2]d stride=32 disp=8
		vplace = load 1, local.index, 0 buffer stride=32 disp=16
		vactive:bool = ult vplace, 1000
		if L1 vactive {
			vold%[1]s = atomic %[3]s 2, %[4]s, 0, %[5]s buffer size=%[2]d stride=8 flags=atomic
			store 1, local.index, 0, vold buffer size=%[2]d stride=32 disp=24
		}`
	eachISA(t, func(t *testing.T, isa ISA) {
		r := rand.New(rand.NewPCG(1, 2))
		for _, kind := range []string{"add", "fadd", "smin", "umax", "xor", "exchange", "compareexchange"} {
			for wide, suffix := range []string{"", ":b64"} {
				size := 4 << wide
				for _, index := range []string{"vplace", "group.x"} {
					operands := "vx"
					if kind == "compareexchange" {
						operands += ", vexpected"
					}
					f, err := ir.Parse("test", fmt.Sprintf(text, suffix, size, kind, index, operands))
					if err != nil {
						t.Fatal(err)
					}
					kernel := compile(t, f, isa)
					for _, places := range []uint64{1, 3, 20, 999} {
						numbers := []uint64{0, 0, 0}
						for i := range numbers[1:] { // floats of either width
							numbers[i+1] = math.Float64bits(r.NormFloat64())&^math.MaxUint32 | uint64(math.Float32bits(float32(r.NormFloat64())))
						}
						memory := make([]uint64, 4*128+999)
						for lane := range slices.Chunk(memory[:4*128], 4) {
							lane[0], lane[1], lane[2] = numbers[r.IntN(3)], numbers[r.IntN(3)], r.Uint64N(places)+1000*(r.Uint64N(5)/4)
						}
						run := func(k engine.Kernel) []uint64 {
							m := slices.Clone(memory)
							job := &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: [][]byte{nil, view(m[:4*128]), view(m[4*128:])}}
							if faults, err := k.Run(t.Context(), job); err != nil || len(faults) > 0 {
								t.Fatal(faults, err)
							}
							return m
						}
						if !slices.Equal(run(kernel), run(interp.Compile(f))) {
							t.Errorf("%s of %d bytes at %s, in %d places, differs from the interpreter", kind, size, index, places)
						}
					}
				}
			}
		}
	})
}

// No update is lost when threads contend for the cells of colliding lanes.
func TestCollidingAtomicsOfManyThreadsAddUp(t *testing.T) {
	const text = `func "main" size 64, 1, 1 subgroup 32
		region 1 "sums" buffer
		vcell = and local.index, 3
		vold = atomic fadd 1, vcell, 0, 1f buffer stride=4 flags=atomic`
	eachISA(t, func(t *testing.T, isa ISA) {
		f, err := ir.Parse("test", text)
		if err != nil {
			t.Fatal(err)
		}
		sums := make([]float32, 4)
		job := &engine.Job{Groups: [3]uint32{20000, 1, 1}, Memory: [][]byte{nil, view(sums)}, Threads: 4}
		if faults, err := compile(t, f, isa).Run(t.Context(), job); err != nil || len(faults) > 0 || !slices.Equal(sums, slices.Repeat([]float32{320000}, 4)) {
			t.Errorf("got %v (faults %v, error %v), want 320000 in each", sums, faults, err)
		}
	})
}
