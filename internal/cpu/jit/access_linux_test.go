package jit

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

var accessCount = flag.Uint64("accesses", 1500, "how many random accesses to compare with the interpreter")

// The regions of an accessCase.
const (
	numbers = 1 + iota // small numbers that the compiler cannot know
	enabled            // whether each invocation does the access
	output
	subject
	other // the second region that some lanes use
	local // stands in for subject in workgroup or private memory
)

// accessCase is a kernel with a single interesting access. Whole programs reach
// few of the ways to address memory; this draws one from all of them.
type accessCase struct {
	*ir.Builder
	r       *rand.Rand
	numbers []uint32
	access  ir.Access
	op      ir.Op
	count   int
	size    uint32 // of the subject
}

// term is an expression, and what it comes to in each invocation.
type term struct {
	v     ir.Value
	lanes []uint32
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func (c *accessCase) each(v ir.Value, lane func(i uint32) uint32) term {
	t := term{v, make([]uint32, c.F.Invocations())}
	for i := range t.lanes {
		t.lanes[i] = lane(uint32(i))
	}
	return t
}

func (c *accessCase) constant(x uint32) term {
	return c.each(c.U32(x), func(uint32) uint32 { return x })
}

func (c *accessCase) word(region uint32, index ir.Value) ir.Value {
	return c.Load(ir.Access{Size: 4, Stride: 4}, ir.Address{Region: c.U32(region), Index: index, Offset: c.U32(0)}, 1)[0]
}

func (c *accessCase) uniform() term {
	x := pick[uint32](c.r, 0, 1, 2, 3, 4, 5, 8, 16, 17, 32, 100, 1<<32-1, 1<<32-9, 1<<31, 1<<30)
	if c.r.IntN(4) > 0 {
		x %= 101
	}
	t := c.constant(x)
	if c.r.IntN(2) == 0 {
		t.v, c.numbers = c.word(numbers, c.U32(uint32(len(c.numbers)))), append(c.numbers, x)
	}
	return t
}

func (c *accessCase) apply(op ir.Op, a, b term) term {
	return c.each(c.Op(op, a.v, b.v), func(i uint32) uint32 {
		return uint32(ir.Eval(op, c.F.Type(c.Op(op, c.U32(0), c.U32(0))), ir.B32, uint64(a.lanes[i]), uint64(b.lanes[i]), 0))
	})
}

func (c *accessCase) expression(depth int) term {
	size := c.F.Size
	switch n := c.r.IntN(10); {
	case depth > 0 && n < 5:
		op := pick(c.r, ir.OpAdd, ir.OpAdd, ir.OpMul, ir.OpMul, ir.OpAnd, ir.OpXor, ir.OpUMin, ir.OpSMax, ir.OpUDiv, ir.OpSRem)
		return c.apply(op, c.expression(depth-1), c.uniform())
	case depth > 0 && n < 6:
		return c.apply(pick(c.r, ir.OpShl, ir.OpShr), c.expression(depth-1), c.constant(c.r.Uint32N(5)))
	case depth > 0 && n < 8:
		return c.apply(pick(c.r, ir.OpAdd, ir.OpAdd, ir.OpSub), c.expression(depth-1), c.expression(depth-1))
	}
	switch c.r.IntN(7) {
	case 0:
		return c.uniform()
	case 1:
		return c.each(c.F.Builtin(ir.LocalX), func(i uint32) uint32 { return i % size[0] })
	case 2:
		return c.each(c.F.Builtin(ir.LocalY), func(i uint32) uint32 { return i / size[0] })
	}
	return c.each(c.F.Builtin(ir.LocalIndex), func(i uint32) uint32 { return i })
}

// enable returns which invocations may run: some of those wanted, such that no two writes race.
func (c *accessCase) enable(wanted, region, index, offset term) []uint32 {
	taken, bytes := make(map[[2]uint64]bool), uint64(c.count)*uint64(c.access.Size)
	on := slices.Clone(wanted.lanes)
	for i := range on {
		address := uint64(index.lanes[i])*uint64(c.access.Stride) + uint64(offset.lanes[i])
		for b := uint64(0); b < bytes && on[i] != 0 && c.op == ir.OpStore && c.access.Space != ir.Private; b++ {
			if key := [2]uint64{uint64(region.lanes[i]), address + b}; taken[key] {
				on[i] = 0
			} else {
				taken[key] = true
			}
		}
	}
	return on
}

// copy moves the subject into or out of the local region, a word at a time.
func (c *accessCase) copy(in bool) {
	buffer, mine := ir.Access{Size: 4, Stride: 4}, ir.Access{Space: c.access.Space, Size: 4, Stride: 4}
	next, self := c.F.NewVar(ir.B32), c.F.Builtin(ir.LocalIndex)
	c.If(c.Op(ir.OpOr, c.Op(ir.OpEq, self, c.U32(0)), c.Bool(mine.Space == ir.Private)), func() {
		c.Loop(func(loop *ir.Instr) {
			i := c.Get(next)
			c.If(c.Op(ir.OpEq, i, c.U32(c.size/4)), func() { c.Exit(loop) }, nil)
			at := ir.Address{Region: c.U32(local), Index: i, Offset: c.U32(0)}
			if in {
				c.Store(mine, at, c.word(subject, i))
			} else {
				c.Atomic(ir.OpAdd, buffer, ir.Address{Region: c.U32(other), Index: i, Offset: c.U32(0)}, c.Op(ir.OpMul, c.Load(mine, at, 1)[0], c.Op(ir.OpOr, self, c.U32(1))))
			}
			c.Set(next, c.Op(ir.OpAdd, i, c.U32(1)))
		})
	}, nil)
}

func (c *accessCase) barrier() { c.Emit(ir.OpBarrier, 0).Access = &ir.Access{Scope: ir.ScopeWorkgroup} }

// makeUniformBuffer has the subject be sure of its size and never change.
func (c *accessCase) makeUniformBuffer() {
	c.F.Regions[subject].Size, c.access.Flags = c.size, ir.Invariant
}

// tableWords is the least size of the other region, where lookUp is used.
const tableWords = 8

// lookUp returns the word that x picks, by a load that needs no check whatever inactive lanes hold.
func (c *accessCase) lookUp(x ir.Value) ir.Value {
	return c.word(other, c.Op(ir.OpAnd, x, c.U32(tableWords-1)))
}

func (c *accessCase) do(at ir.Address) {
	self, t := c.F.Builtin(ir.LocalIndex), c.access.ElementType()
	var data []ir.Value
	for k := range uint32(c.count) {
		x := c.Op(ir.OpMul, c.Op(ir.OpAdd, pick(c.r, self, self, c.U32(7)), c.U32(k+1)), c.U32(0x9e3779b1))
		if t == ir.B64 {
			x = c.Op(ir.OpPack, x, self)
		}
		data = append(data, x)
	}
	switch c.op {
	case ir.OpStore:
		c.Store(c.access, at, data...)
	case ir.OpAtomic:
		c.Atomic(pick(c.r, ir.OpAdd, ir.OpUMin, ir.OpSMax, ir.OpXor), c.access, at, data[0])
	default:
		out := ir.Access{Size: max(c.access.Size, 4), Stride: 32}
		loaded := slices.Clone(c.Load(c.access, at, c.count))
		if t == ir.B32 && c.F.Regions[other].Size != 0 {
			loaded[0] = c.Op(ir.OpXor, loaded[0], c.lookUp(loaded[0]))
		}
		c.Store(out, ir.Address{Region: c.U32(output), Index: self, Offset: c.U32(0)}, loaded...)
	}
}

func newAccessCase(seed uint64) (*ir.Func, [][]byte) {
	r := rand.New(rand.NewPCG(seed, 7))
	f := ir.NewFunc("access", pick(r, [3]uint32{1, 1, 1}, [3]uint32{9, 1, 1}, [3]uint32{32, 1, 1}, [3]uint32{64, 1, 1}, [3]uint32{100, 1, 1}, [3]uint32{8, 8, 1}, [3]uint32{4, 4, 1}, [3]uint32{16, 4, 1}, [3]uint32{6, 5, 1}), 32)
	c := &accessCase{Builder: ir.NewBuilder(f), r: r, op: pick(r, ir.OpLoad, ir.OpLoad, ir.OpStore, ir.OpStore, ir.OpAtomic), count: pick(r, 1, 1, 1, 2, 3, 4)}
	c.access = ir.Access{Space: pick(r, ir.Buffer, ir.Buffer, ir.Workgroup, ir.Workgroup, ir.Private), Size: pick[uint8](r, 1, 2, 4, 4, 4, 4, 8)}
	c.size = pick[uint32](r, 4, 36, 256, 1024, 4096, 4096)
	switch {
	case c.access.Space == ir.Private:
		c.access.Size, c.size, c.op = 4, min(c.size, 256), pick(r, ir.OpLoad, ir.OpStore)
	case c.op == ir.OpAtomic:
		c.access.Size, c.count = max(c.access.Size, 4), 1
	}
	if c.count == 1 && c.access.Size == 8 && seed%2 == 0 {
		c.access.Flags = ir.Atomic
	}
	unit := uint32(c.access.Size)
	c.access.Stride, c.access.Disp = unit*pick(r, uint32(c.count), uint32(c.count), 1, 2, 4, 5, 33), unit*pick[uint32](r, 0, 0, 0, 1, 4, 60)
	if c.access.Space == ir.Buffer && seed%3 == 0 {
		c.access.Class = ir.ClassImage // whose elements may overlap those of the next lane
	}
	for range local - 1 {
		f.AddRegion(ir.Region{})
	}
	f.AddRegion(ir.Region{Space: max(c.access.Space, ir.Workgroup), Size: c.size})

	if c.op == ir.OpLoad && c.access.Space == ir.Buffer && c.access.Flags == 0 && r.IntN(2) == 0 {
		c.makeUniformBuffer()
	}
	if c.size >= 4*tableWords && r.IntN(3) == 0 {
		f.Regions[other].Size = c.size
	}

	region := c.constant(local)
	switch c.access.Space {
	case ir.Buffer:
		if region = c.constant(subject); r.IntN(6) == 0 {
			region = c.apply(ir.OpAdd, c.apply(ir.OpAnd, c.expression(1), c.constant(pick[uint32](r, 1, 8))), region)
		}
	case ir.Private:
		c.Emit(ir.OpReset, local)
		fallthrough
	default:
		c.copy(true)
		c.barrier()
	}
	index, offset, wanted := c.expression(r.IntN(4)), c.constant(0), c.constant(1)
	if r.IntN(4) == 0 {
		offset = c.apply(ir.OpMul, c.expression(1), c.constant(unit))
	}
	cond := c.Bool(true)
	switch r.IntN(8) {
	case 0, 1, 2:
		wanted = c.apply(pick(r, ir.OpULt, ir.OpSLe, ir.OpNe), c.expression(1), c.uniform())
		cond = wanted.v
	case 3, 4: // an edge, beyond which lanes are inactive
		index = c.apply(ir.OpSub, index, c.uniform())
		wanted = c.apply(ir.OpULt, index, c.constant((c.size-min(c.size, c.access.Disp))/c.access.Stride))
		cond = wanted.v
	}
	on := c.enable(wanted, region, index, offset)
	if !slices.Equal(on, wanted.lanes) {
		cond = c.Op(ir.OpNe, c.word(enabled, f.Builtin(ir.LocalIndex)), c.U32(0))
	}
	c.If(cond, func() {
		c.Site = f.AddSite(ir.Site{})
		c.do(ir.Address{Region: region.v, Index: index.v, Offset: offset.v})
	}, nil)
	if c.access.Space != ir.Buffer {
		c.barrier()
		c.copy(false)
	}
	f.Body = c.Body

	memory := [][]byte{numbers: wordBytes(c.numbers), enabled: wordBytes(on), output: make([]byte, 32*len(on)), subject: make([]byte, c.size), other: make([]byte, c.size)}
	for i := range memory[subject] {
		memory[subject][i], memory[other][i] = byte(r.Uint32()), byte(r.Uint32())
	}
	return f, memory
}

// caseMaker returns the same kernel and memory whenever it is given the same seed.
type caseMaker func(seed uint64) (*ir.Func, [][]byte)

// outcome runs one workgroup of the case, and describes its faults.
func outcome(t *testing.T, newCase caseMaker, seed uint64, isa ISA) (memory [][]byte, faults string) {
	f, memory := newCase(seed)
	for id, contents := range memory {
		memory[id] = guardedCopy(t, contents, seed%2 == 0)
	}
	job := &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: memory}
	Assume(f, job, seed)
	options := opt.Options{Target: opt.JIT, Verify: true, Disable: []string{"scalarize", "forward", "unroll"}}
	if seed%3 == 0 {
		options.Disable = []string{opt.All}
	}
	if err := opt.Run(f, options); err != nil {
		t.Fatal(err)
	}
	kernel := interp.Compile(f)
	if isa != None {
		kernel = compile(t, f, isa)
	}
	found, err := kernel.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range found {
		faults += fmt.Sprintf("%s in invocation %d at %d:%d\n", fault.Kind, fault.Invocation, fault.Region, fault.Address)
	}
	return memory, faults
}

func TestAccessesMatchTheInterpreter(t *testing.T) {
	compareWithInterpreter(t, newAccessCase, *accessCount)
}

func compareWithInterpreter(t *testing.T, newCase caseMaker, count uint64) {
	eachISA(t, func(t *testing.T, isa ISA) {
		for seed := uint64(0); seed < count && !t.Failed(); seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				want, wantFaults := outcome(t, newCase, seed, None)
				got, gotFaults := outcome(t, newCase, seed, isa)
				if gotFaults != wantFaults {
					t.Errorf("got the faults\n%swant\n%s", gotFaults, wantFaults)
				}
				for id := range want {
					if !bytes.Equal(got[id], want[id]) {
						t.Errorf("region %d holds\n%x, want\n%x", id, got[id], want[id])
					}
				}
				if t.Failed() {
					f, _ := newCase(seed)
					t.Log(f)
				}
			})
		}
	})
}

func guardedCopy(t *testing.T, contents []byte, atEnd bool) []byte {
	memory := Guarded(t, len(contents), atEnd)
	copy(memory, contents)
	return memory
}

func wordBytes(words []uint32) []byte {
	encoded, _ := binary.Append(nil, binary.LittleEndian, words)
	return encoded
}
