package jit

import (
	"bytes"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

// cornerRegions are those of every corner. Word i of the input holds i.
const cornerRegions = `
	region 1 "input" buffer
	region 2 "output" buffer
`

// cornerWords is the length of each.
const cornerWords = 64

// corners are kernels that need more coincidences than random programs have.
var corners = []struct{ name, size, body string }{
	{"sum that only cold code needs, after its slot is reused", "8, 1, 1 subgroup 8", `
		vx = load 1, local.index, 0 buffer stride=4
		barrier scope=workgroup
		vsum = reduce add #8 vx
		barrier scope=workgroup
		vy = load 1, local.index, 0 buffer stride=4 disp=64
		barrier scope=workgroup
		vthree = load 1, 3, 0 buffer stride=4
		vlow:bool = ult local.index, vthree
		if L1 vlow {
			store 2, local.index, 0, vy buffer stride=4
			store 2, local.index, 0, vy buffer stride=4 disp=64
		} else {
			store 2, local.index, 0, vsum buffer stride=4
		}`},
	{"barrier that waves reach in different copies", "64, 1, 1 subgroup 8", `
		vfive = load 1, 5, 0 buffer stride=4
		veven = mul local.index, 2
		valways:bool = ne veven, vfive
		if L1 valways {
			barrier scope=workgroup
			store 2, local.index, 0, veven buffer stride=4
		} else {
		}`},
	{"guess beside a far offset", "32, 1, 1 subgroup 8", `
		vone = load 1, 1, 0 buffer stride=4
		vindex = xor local.index, vone
		vfar = shl vone, 30
		voffset = add vfar, 0xc0000000
		vx = load 1, vindex, voffset buffer stride=4
		store 2, local.index, 0, vx buffer stride=4`},
	{"uniform load with a huge stride, without lane 0", "16, 1, 1 subgroup 8", `
		vzero = load 1, 0, 0 buffer stride=4
		vrest:bool = ne local.index, 0
		if L1 vrest {
			vx = load 1, vzero, 0 buffer size=2 stride=536870912 disp=28
			store 2, local.index, 0, vx buffer stride=4
		} else {
		}`},
	{"index that is a scalar in one part only, without lane 0", "32, 1, 1 subgroup 8", `
		vx = load 1, local.index, 0 buffer stride=4
		vearly:bool = ult local.index, 16
		vindex = select vearly, 9, vx
		vrest:bool = ne vx, 0
		if L1 vrest {
			vy = load 1, vindex, 0 buffer stride=4
			vz = load 1, vy, 0 buffer stride=4
			store 2, local.index, 0, vz buffer stride=4
		} else {
		}`},
	{"coordinate of a flat workgroup, before any segment", "8, 1, 1 subgroup 8", `
		loop L1 vi = local.y {
			barrier scope=workgroup
			store 2, local.index, 0, vi buffer stride=4
			vnext = add vi, 1
			vdone:bool = eq vi, 3
			if L2 vdone {
				exit L1
			} else {
			}
			repeat L1 vnext
		}`},
	{"proven vec3 at the very end", "16, 1, 1 subgroup 8", `
		vx, vy, vz = load 1, local.index, 4 buffer stride=16 flags=inbounds
		store 2, local.index, 0, vz, vy, vx buffer stride=12`},
	{"proven remainder whose idle lanes would count past the end", "32, 1, 1 subgroup 8", `
		vx = load 1, local.index, 0 buffer stride=4
		vone = load 1, 1, 0 buffer stride=4
		vwidth = shl vone, 6
		vid = add local.index, 63
		vcolumn = urem vid, vwidth
		vfirst:bool = eq vx, 0
		if L1 vfirst {
			vy = load 1, vcolumn, 0 buffer stride=4 flags=inbounds
			store 2, local.index, 0, vy buffer stride=4
		} else {
		}`},
}

// runCorner returns the output of one workgroup, which must have no faults.
func runCorner(t *testing.T, text string, isa ISA) []byte {
	f, err := ir.Parse("test", text)
	if err != nil {
		t.Fatal(err)
	}
	if err := opt.Run(f, opt.Options{Target: opt.JIT, Disable: []string{opt.All}}); err != nil {
		t.Fatal(err)
	}
	kernel := interp.Compile(f)
	if isa != None {
		kernel = compile(t, f, isa)
	}
	input := make([]uint32, cornerWords)
	for i := range input {
		input[i] = uint32(i)
	}
	memory := [][]byte{nil, guardedCopy(t, wordBytes(input), true), Guarded(t, 4*cornerWords, true)}
	faults, err := kernel.Run(t.Context(), &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: memory})
	if err != nil || len(faults) > 0 {
		t.Errorf("got the faults %v and the error %v", faults, err)
	}
	return memory[2]
}

func TestCornersMatchTheInterpreter(t *testing.T) {
	eachISA(t, func(t *testing.T, isa ISA) {
		for _, corner := range corners {
			t.Run(corner.name, func(t *testing.T) {
				text := `func "main" size ` + corner.size + cornerRegions + corner.body
				if got, want := runCorner(t, text, isa), runCorner(t, text, None); !bytes.Equal(got, want) {
					t.Errorf("got\n%x, want\n%x", got, want)
				}
			})
		}
	})
}
