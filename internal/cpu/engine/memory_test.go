package engine_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// rig builds a kernel of one workgroup whose inputs and outputs are tables by lane.
type rig struct {
	*ir.Builder
	memory [][]byte
}

func newRig(lanes int, subgroupSize uint32) *rig {
	return &rig{ir.NewBuilder(ir.NewFunc("rig", [3]uint32{uint32(lanes), 1, 1}, subgroupSize)), [][]byte{nil}}
}

func (g *rig) region(contents []byte) ir.Value {
	g.memory = append(g.memory, contents)
	return g.U32(uint32(g.F.AddRegion(ir.Region{})))
}

func (g *rig) own(contents []byte) ir.Address {
	return ir.Address{Region: g.region(contents), Index: g.F.Builtin(ir.LocalIndex), Offset: g.U32(0)}
}

// input returns a constant if it can, so that the kernels for scalars are tried too.
func (g *rig) input(values []uint32) ir.Value {
	if slices.Min(values) == slices.Max(values) {
		return g.U32(values[0])
	}
	table, _ := binary.Append(nil, binary.LittleEndian, values)
	return g.Load(ownWord, g.own(table), 1)[0]
}

func (g *rig) output(v ir.Value) []byte {
	table := make([]byte, 8*g.F.Invocations())
	g.Store(ir.Access{Size: map[ir.Type]uint8{ir.B32: 4, ir.B64: 8}[g.F.Type(v)], Stride: 8}, g.own(table), v)
	return table
}

// some builds a body for random lanes, and returns them.
func (g *rig) some(r *rand.Rand, body func()) (active []int) {
	flags := make([]uint32, g.F.Invocations())
	first, end, sparse := r.IntN(2)*r.IntN(len(flags)), len(flags)-r.IntN(2)*r.IntN(len(flags)), r.IntN(3) == 0
	for lane := first; lane < end; lane++ {
		if !sparse || r.IntN(2) == 0 {
			flags[lane], active = 1, append(active, lane)
		}
	}
	g.If(g.Op(ir.OpNe, g.input(flags), g.U32(0)), body, nil)
	return active
}

func (g *rig) run(t *testing.T, e backend) []engine.Fault {
	g.F.Body = g.Body
	return e.run(t, g.F, &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: g.memory})
}

// pattern returns numbers like the indices of real kernels, with a stray one now and then.
func pattern(r *rand.Rand, lanes int, unit uint32) []uint32 {
	values := make([]uint32, lanes)
	start, step := r.Uint32N(8), []uint32{0, 0, 1, 1, 2, 5, 1<<32 - 1}[r.IntN(7)]
	if r.IntN(8) == 0 {
		start -= 12
	}
	for i := range values {
		values[i] = unit * (start + step*uint32(i))
	}
	if r.IntN(4) == 0 {
		values[r.IntN(lanes)] = r.Uint32() >> r.IntN(32)
	}
	return values
}

func TestAccessesAreConfined(t *testing.T) { eachEngine(t, testAccessesAreConfined) }

func testAccessesAreConfined(t *testing.T, e backend) {
	for seed := range uint64(4000) {
		r := rand.New(rand.NewPCG(seed, 5))
		lanes, count, stores := 1+r.IntN(40), 1+r.IntN(4), r.IntN(2) == 0
		a := ir.Access{Size: []uint8{4, 4, 4, 1, 2, 8}[r.IntN(6)], Disp: r.Uint32N(6), Stride: []uint32{4, 4, 16, 1, 0, 1<<32 - 1}[r.IntN(6)]}
		if stores {
			count = 1 // where the elements of two lanes overlap, either may win
		}
		index, offset, data := pattern(r, lanes, 1), pattern(r, lanes, 4*r.Uint32N(2)), pattern(r, lanes, 0x01010101)
		const guard = 16
		backing := make([]byte, 2*guard+r.IntN(700))
		for i := range backing {
			backing[i] = byte(r.Uint32())
		}
		want := bytes.Clone(backing)

		g := newRig(lanes, 8)
		at := ir.Address{Region: g.region(backing[guard : len(backing)-guard]), Index: g.input(index), Offset: g.input(offset)}
		var loaded [][]byte
		active := g.some(r, func() {
			if v := g.input(data); stores && a.Size == 8 {
				g.Store(a, at, g.Op(ir.OpPack, v, g.U32(0)))
			} else if stores {
				g.Store(a, at, v)
			} else {
				for _, v := range g.Load(a, at, count) {
					loaded = append(loaded, g.output(v))
				}
			}
		})
		faults := g.run(t, e)

		var strays []int
		region, size := want[guard:len(want)-guard], uint64(a.Size)
		for _, lane := range active {
			for k := range count {
				element := make([]byte, 8)
				switch at := min(uint64(index[lane])*uint64(a.Stride), 1<<40) + uint64(offset[lane]) + uint64(a.Disp) + uint64(k)*size; {
				case at+size > uint64(len(region)):
					strays = slices.Compact(append(strays, lane))
				case stores:
					copy(region[at:at+size], binary.LittleEndian.AppendUint64(nil, uint64(data[lane])))
				default:
					copy(element, region[at:at+size])
				}
				if !stores && !bytes.Equal(loaded[k][8*lane:][:8], element) {
					t.Fatalf("seed %d: lane %d loads %x, want %x", seed, lane, loaded[k][8*lane:][:8], element)
				}
			}
		}
		if !bytes.Equal(backing, want) {
			t.Fatalf("seed %d: memory is %x, want %x", seed, backing, want)
		}
		if len(faults) != min(len(strays), 1) || len(faults) > 0 && (faults[0].Count != uint64(len(strays)) || faults[0].Invocation != uint32(strays[0])) {
			t.Fatalf("seed %d: got %+v, want a fault of lanes %v", seed, faults, strays)
		}
	}
}
