package jit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// eachISA runs test for each instruction set that the CPU has.
func eachISA(t *testing.T, test func(t *testing.T, isa ISA)) {
	if Best() == None {
		t.Skip("this CPU has no JIT")
	}
	for _, isa := range Available() {
		t.Run(string(isa), func(t *testing.T) { test(t, isa) })
	}
}

// compile returns the kernel of f, which is legal for the JIT.
func compile(t *testing.T, f *ir.Func, isa ISA) engine.Kernel {
	k, err := Compile(f, Options{ISA: isa, Verify: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { k.Close() })
	return k
}

// One workgroup flips all the bits of a word while the other watches it.
func TestWideAtomicsAreNotTorn(t *testing.T) {
	const text = `func "main" size 2, 1, 1 subgroup 4
		region 1 "data" buffer
		vwriter:bool = eq group.x, 0
		vzero = mul local.index, group.y
		loop L1 vn = 0 {
			vdone:bool = eq vn, 300000
			if L2 vdone {
				exit L1
			} else {
			}
			if L3 vwriter {
				vbit = and vn, 1
				vhalf = sub 0, vbit
				vboth:b64 = pack vhalf, vhalf
				store 1, 0, 0, vboth buffer size=8 flags=atomic
			} else {
				va:b64 = load 1, 0, 0 buffer size=8 flags=atomic
				vb:b64 = load 1, vzero, 0 buffer size=8 stride=8 flags=atomic
				val = low va
				vah = high va
				vbl = low vb
				vbh = high vb
				vx = xor val, vah
				vy = xor vbl, vbh
				vtorn = or vx, vy
				vold = atomic or 1, 0, 0, vtorn buffer disp=8 flags=atomic
			}
			vnext = add vn, 1
			repeat L1 vnext
		}`
	eachISA(t, func(t *testing.T, isa ISA) {
		f, err := ir.Parse("test", text)
		if err != nil {
			t.Fatal(err)
		}
		data := make([]byte, 16)
		faults, err := compile(t, f, isa).Run(t.Context(), &engine.Job{Groups: [3]uint32{2, 1, 1}, Memory: [][]byte{nil, data}, Threads: 2})
		if err != nil || len(faults) > 0 || data[0] != 0xff || data[8] != 0 {
			t.Errorf("got % x, faults %v and error %v; want all ones and then zero", data, faults, err)
		}
	})
}

func TestTalliesAddUp(t *testing.T) {
	const text = `func "main" size 64, 1, 1 subgroup 32
		region 1 "counts" buffer
		region 2 "least" buffer
		region 3 "seen" buffer
		vbin = and local.index, 3
		va = atomic add 1, vbin, 0, 1 buffer stride=4 flags=atomic
		vid = add group.x, local.x
		vnegated = sub 0, vid
		vb = atomic smin 2, 0, 0, vnegated buffer flags=atomic
		barrier scope=workgroup
		vcount = load 3, 0, 0 buffer flags=atomic
		vc = atomic umax 3, 0, 0, vcount buffer disp=16 flags=atomic`
	eachISA(t, func(t *testing.T, isa ISA) {
		f, err := ir.Parse("test", text)
		if err != nil {
			t.Fatal(err)
		}
		kernel := compile(t, f, isa)
		for _, aliased := range []bool{false, true, false} {
			counts, least, seen := []uint32{7, 0, 0, 0, 0}, []int32{5}, make([]uint32, 5)
			want := []uint32{1607, 1600, 1600, 1600, 0}
			if aliased { // the last workgroup reads the total through the other binding
				seen, want[4] = counts, want[0]
			}
			job := &engine.Job{Groups: [3]uint32{100, 1, 1}, Memory: [][]byte{nil, view(counts), view(least), view(seen)}}
			if faults, err := kernel.Run(t.Context(), job); err != nil || len(faults) > 0 || !slices.Equal(counts, want) || least[0] != -99-63 {
				t.Errorf("aliased %t: got %v and %v (faults %v, error %v), want %v and -162", aliased, counts, least, faults, err, want)
			}
		}
	})
}

// On Arm a conditional branch reaches 1 MiB, and a load 64 KiB into the constants.
func TestLongLoopWithManyConstants(t *testing.T) {
	const steps, lanes = 5000, 128
	var text strings.Builder
	text.WriteString(`func "main" size 128, 1, 1 subgroup 128
		region 1 "data" buffer
		loop L1 vn = 0 {
			vdone:bool = eq vn, 2
			if L2 vdone {
				exit L1
			} else {
			}
			vx = load 1, local.index, 0 buffer stride=4
			vx0 = shuffle vx, local.index
	`)
	for i := range steps {
		fmt.Fprintf(&text, "vy%d = mul vx%[1]d, 3\nvx%d = xor vy%[1]d, %[2]d\n", i, i+1)
	}
	fmt.Fprintf(&text, "store 1, local.index, 0, vx%d buffer stride=4\nvnext = add vn, 1\nrepeat L1 vnext\n}", steps)
	eachISA(t, func(t *testing.T, isa ISA) {
		f, err := ir.Parse("test", text.String())
		if err != nil {
			t.Fatal(err)
		}
		got, want := make([]uint32, lanes), make([]uint32, lanes)
		for lane := range got {
			got[lane], want[lane] = uint32(lane), uint32(lane)
			for i := range uint32(2 * steps) {
				want[lane] = want[lane]*3 ^ (i%steps + 1)
			}
		}
		faults, err := compile(t, f, isa).Run(t.Context(), &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: [][]byte{nil, view(got)}})
		if err != nil || len(faults) > 0 || !slices.Equal(got, want) {
			t.Errorf("got %v (faults %v, error %v), want %v", got, faults, err, want)
		}
	})
}

func view[T int32 | uint32 | uint64 | float32](words []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*int(unsafe.Sizeof(*new(T))))
}
