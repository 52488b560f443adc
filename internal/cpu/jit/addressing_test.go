package jit_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/cpu/jit/amd64"
	"github.com/lockstep/lockstep/internal/cpu/jit/arm64"
	"github.com/lockstep/lockstep/internal/cpu/jit/vectorize"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
)

var (
	addressingKernels = flag.Uint64("kernels", 200, "how many kernels TestRandomAddressing compares the engines on")
	addressingSeed    = flag.Uint64("kernel", 0, "the seed of the first")
)

// addresser makes kernels of the indices, guards and loops that the JIT treats
// specially, with any stride and element size, and often out of bounds. Stores
// may collide, but write a function of their address, so the order cannot show.
type addresser struct {
	*ir.Builder
	*rand.Rand
	memory [][]byte

	hash     ir.Var
	private  ir.RegionID
	sources  []ir.RegionID // buffers that are only read, with consecutive numbers
	shared   []ir.RegionID // those that a barrier has made readable
	written  []ir.RegionID // those that the next will
	uniforms []ir.Value
	known    []ir.Value
	exits    []*ir.Instr // that divergent lanes may take
	fuel     int
}

func anyOf[T any](a *addresser, options ...T) T { return options[a.IntN(len(options))] }

func (a *addresser) region(r ir.Region, contents []byte) ir.RegionID {
	a.memory = append(a.memory, contents)
	return a.F.AddRegion(r)
}

func (a *addresser) buffer(size int) ir.RegionID {
	contents := make([]byte, size)
	for i := range contents {
		contents[i] = byte(a.Uint32())
	}
	return a.region(ir.Region{Name: fmt.Sprint("buffer", len(a.memory))}, contents)
}

func (a *addresser) at(region ir.RegionID, index ir.Value) ir.Address {
	return ir.Address{Region: a.U32(uint32(region)), Index: index, Offset: a.U32(0)}
}

func (a *addresser) number() uint32 {
	switch a.IntN(12) {
	case 0:
		return -a.Uint32N(40)
	case 1:
		return 1<<anyOf(a, 28, 29, 30, 31) - a.Uint32N(20)
	case 2, 3:
		return a.Uint32N(300)
	case 4, 5, 6:
		return 1<<a.IntN(9) - a.Uint32N(2)
	}
	return a.Uint32N(6)
}

func (a *addresser) uniform() ir.Value {
	if a.IntN(2) == 0 {
		return a.U32(a.number())
	}
	return anyOf(a, a.uniforms...)
}

func (a *addresser) index(depth int) ir.Value {
	if depth == 0 || a.IntN(4) == 0 {
		if a.IntN(8) == 0 {
			return a.uniform()
		}
		return anyOf(a, a.known...)
	}
	x := a.remember(a.index(depth - 1))
	switch a.IntN(12) {
	case 0, 1, 2:
		return a.Op(anyOf(a, ir.OpAdd, ir.OpAdd, ir.OpSub), x, a.uniform())
	case 3, 4:
		return a.Op(ir.OpAdd, a.Op(ir.OpMul, x, a.uniform()), a.index(depth-1))
	case 5:
		return a.Op(ir.OpSub, a.uniform(), x)
	case 6:
		return a.Op(anyOf(a, ir.OpShl, ir.OpShr, ir.OpSar, ir.OpMul), x, a.U32(a.Uint32N(6)))
	case 7, 8:
		return a.Op(anyOf(a, ir.OpUMin, ir.OpSMin, ir.OpSMax, ir.OpUMax), x, a.uniform())
	case 9:
		return a.Op(ir.OpSelect, a.condition(0), x, a.index(depth-1))
	}
	return a.Op(anyOf(a, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpUDiv, ir.OpURem, ir.OpSDiv, ir.OpSRem, ir.OpShl, ir.OpShr), x, a.uniform())
}

// remember sometimes offers x for use again, as code is shared that way.
func (a *addresser) remember(x ir.Value) ir.Value {
	if a.IntN(4) == 0 {
		a.known = append(a.known, x)
	}
	return x
}

func (a *addresser) condition(depth int) ir.Value {
	if depth > 0 && a.IntN(3) == 0 {
		return a.Op(anyOf(a, ir.OpAnd, ir.OpOr), a.condition(depth-1), a.condition(depth-1))
	}
	x, y := a.index(depth), a.uniform()
	if a.IntN(4) == 0 {
		x, y = anyOf(a, y, a.index(depth)), x
	}
	cond := a.Op(anyOf(a, ir.OpULt, ir.OpULt, ir.OpULe, ir.OpSLt, ir.OpSLe, ir.OpEq, ir.OpNe), x, y)
	if a.IntN(4) == 0 {
		return a.Not(cond)
	}
	return cond
}

func (a *addresser) mix(x ir.Value) {
	if a.F.Type(x) == ir.B64 {
		a.mix(a.Op(ir.OpHigh, x))
		x = a.Op(ir.OpLow, x)
	}
	a.Set(a.hash, a.Op(ir.OpAdd, a.Op(ir.OpMul, a.Get(a.hash), a.U32(31)), x))
}

// elements returns an access to some elements of each item of an array.
func (a *addresser) elements(space ir.Space) (access ir.Access, count int) {
	size := anyOf[uint32](a, 4, 4, 4, 4, 1, 2, 8)
	if space == ir.Private {
		size = 4
	}
	count = anyOf(a, 1, 1, 1, 2, 3, 4)
	spare := anyOf[uint32](a, 0, 0, 0, 1, 1, 2, 5, 13)
	return ir.Access{Space: space, Size: uint8(size), Stride: size * (uint32(count) + spare), Disp: size * anyOf(a, 0, 0, a.Uint32N(9))}, count
}

func (a *addresser) size() int { return 4 * anyOf(a, a.IntN(40), a.IntN(600), 1024, 4096) }

func (a *addresser) load(space ir.Space, region ir.RegionID) {
	access, count := a.elements(space)
	at := a.at(region, a.remember(a.index(2)))
	if space == ir.Buffer && a.IntN(5) == 0 { // as with an array of descriptors, or a device address
		n := a.Op(ir.OpURem, anyOf(a, a.index(1), a.uniform()), a.U32(uint32(len(a.sources)+1)))
		at.Region = a.Op(ir.OpSelect, a.Op(ir.OpEq, n, a.U32(0)), a.U32(1<<30), a.Op(ir.OpAdd, n, a.U32(uint32(a.sources[0]-1))))
	}
	if a.IntN(4) == 0 {
		at.Offset = a.Op(ir.OpMul, a.index(1), a.U32(uint32(access.Size)))
	}
	if space == ir.Buffer && a.IntN(4) == 0 {
		access.Flags = ir.Invariant
	}
	for range anyOf(a, 1, 1, 1, 2, 4) { // neighbours, for passes to join
		loaded := a.Load(access, at, count)
		for _, x := range loaded {
			a.mix(x)
		}
		if access.Size < 8 && a.IntN(4) == 0 {
			a.known = append(a.known, a.Op(ir.OpAnd, loaded[0], a.U32(63)))
		}
		at.Index = a.Op(ir.OpAdd, at.Index, anyOf(a, a.U32(1), a.U32(1), a.uniform()))
	}
}

// write stores to a region that nothing else writes, or adds to it.
func (a *addresser) write(space ir.Space, region ir.RegionID) {
	access, count := a.elements(space)
	at := a.at(region, a.remember(a.index(2)))
	if access.Size == 4 && space != ir.Private && a.IntN(4) == 0 {
		a.Atomic(anyOf(a, ir.OpAdd, ir.OpXor, ir.OpUMax, ir.OpSMin), access, at, anyOf(a, a.Get(a.hash), a.uniform()))
		return
	}
	data := make([]ir.Value, count)
	for k := range data {
		if data[k] = a.Op(ir.OpAdd, at.Index, a.U32(a.Uint32())); space == ir.Private {
			data[k] = a.Op(ir.OpAdd, data[k], a.Get(a.hash))
		} else if access.Size == 8 {
			data[k] = a.Op(ir.OpPack, data[k], at.Index)
		}
	}
	a.Store(access, at, data...)
}

// nested builds a few statements, whose values end with them.
func (a *addresser) nested(converged bool) {
	known, uniforms := len(a.known), len(a.uniforms)
	for range 1 + a.IntN(3) {
		a.statement(converged)
	}
	a.known, a.uniforms = a.known[:known], a.uniforms[:uniforms]
}

// loop counts from an index to another, or by uniform values if it may hold barriers.
func (a *addresser) loop(converged bool) {
	counter, trips := a.F.NewVar(ir.B32), a.F.NewVar(ir.B32)
	from, to, step := a.uniform(), a.uniform(), a.uniform()
	if !converged {
		from, to = anyOf(a, from, a.index(1), a.index(1)), anyOf(a, to, to, a.index(1))
	}
	a.Set(counter, from)
	a.Set(trips, a.U32(0))
	outer := *a
	a.Loop(func(loop *ir.Instr) {
		i := a.Get(counter)
		a.If(a.Op(anyOf(a, ir.OpULt, ir.OpSLt, ir.OpNe), i, to), nil, func() { a.Exit(loop) })
		a.Block(func(next *ir.Instr) {
			if a.known = append(a.known, i, i); converged {
				a.uniforms = append(a.uniforms, i)
			} else {
				a.exits = append(a.exits, loop, next)
			}
			a.nested(converged)
		})
		if converged && len(a.shared) > len(outer.shared) {
			a.barrier() // keeps this iteration's readers from the next one's writers
		}
		a.Set(counter, a.Op(ir.OpAdd, i, step))
		a.Set(trips, a.Op(ir.OpAdd, a.Get(trips), a.U32(1)))
		a.If(a.Op(ir.OpULt, a.Get(trips), a.U32(anyOf[uint32](a, 2, 5, 9))), nil, func() { a.Exit(loop) })
	})
	a.known, a.uniforms, a.exits = outer.known, outer.uniforms, outer.exits
	a.mix(a.Get(counter))
	a.known = append(a.known, a.Get(counter))
}

func (a *addresser) barrier() {
	a.Emit(ir.OpBarrier, 0).Access = &ir.Access{Scope: ir.ScopeWorkgroup, Classes: ir.ClassWorkgroup, Semantics: ir.Acquire | ir.Release}
	a.shared, a.written = append(a.shared, a.written...), nil
}

func (a *addresser) statement(converged bool) {
	a.fuel--
	switch n := a.IntN(16); {
	case n < 3 && a.fuel > 0:
		a.If(a.condition(2), func() { a.nested(false) }, anyOf(a, nil, nil, func() { a.nested(false) }))
	case n < 4 && a.fuel > 0:
		a.loop(false)
	case n < 5 && a.fuel > 0 && converged:
		a.loop(true)
	case n < 6 && len(a.exits) > 0:
		a.If(a.condition(1), func() { a.Exit(anyOf(a, a.exits...)) }, nil)
	case n < 7 && converged:
		a.barrier()
	case n < 9:
		a.write(ir.Buffer, a.buffer(a.size()))
	case n < 11:
		region := a.region(ir.Region{Name: fmt.Sprint("shared", len(a.memory)), Space: ir.Workgroup, Size: uint32(4 + a.size())}, nil)
		a.written = append(a.written, region)
		a.write(ir.Workgroup, region)
	case n < 12:
		anyOf(a, a.load, a.write)(ir.Private, a.private)
	case n < 14 && len(a.shared) > 0:
		a.load(ir.Workgroup, anyOf(a, a.shared...))
	default:
		a.load(ir.Buffer, anyOf(a, a.sources...))
	}
}

func (a *addresser) declareInputs() {
	f := a.F
	var push []byte
	for range 3 {
		push = binary.LittleEndian.AppendUint32(push, a.number())
	}
	region := a.region(ir.Region{Name: "push"}, push)
	a.uniforms = append(slices.Clone(a.Load(ir.Access{Size: 4, Flags: ir.Invariant}, a.at(region, a.U32(0)), 3)), f.Builtin(ir.GroupX))
	x := a.Op(ir.OpAdd, a.Op(ir.OpMul, f.Builtin(ir.GroupX), a.U32(f.Size[0])), f.Builtin(ir.LocalX))
	a.known = []ir.Value{x, x, f.Builtin(ir.LocalIndex), f.Builtin(ir.LocalIndex), f.Builtin(ir.LocalX)}
	for axis := 1; axis < 3; axis++ {
		if f.Size[axis] > 1 {
			a.known = append(a.known, f.Builtin(ir.LocalX+ir.Builtin(axis)))
		}
	}
	for range 3 {
		a.sources = append(a.sources, a.buffer(a.size()))
	}
	a.private = a.region(ir.Region{Name: "private", Space: ir.Private, Size: 4 * (1 + a.Uint32N(40))}, nil)
	a.Emit(ir.OpReset, uint64(a.private))
}

// addressingKernel returns the same kernel and dispatch whenever it is given the same seed.
func addressingKernel(seed uint64) (*ir.Func, *engine.Job) {
	const groups = 3
	a := &addresser{Rand: rand.New(rand.NewPCG(seed, 0)), memory: [][]byte{nil}}
	size := anyOf(a, [3]uint32{1 << a.IntN(9), 1, 1}, [3]uint32{1 + a.Uint32N(130), 1, 1},
		[3]uint32{1 << a.IntN(6), 1 << a.IntN(4), 1 << a.IntN(2)}, [3]uint32{1 + a.Uint32N(20), 1 + a.Uint32N(6), 1 + a.Uint32N(2)})
	f := ir.NewFunc("main", size, 32)
	a.Builder, a.hash, a.fuel = ir.NewBuilder(f), f.NewVar(ir.B32), 1+a.IntN(16)
	a.declareInputs()
	for a.fuel > 0 {
		a.statement(true)
	}
	a.barrier()
	for _, region := range a.shared {
		a.load(ir.Workgroup, region)
	}
	self := a.Op(ir.OpAdd, a.Op(ir.OpMul, f.Builtin(ir.GroupX), a.U32(uint32(f.Invocations()))), f.Builtin(ir.LocalIndex))
	a.Store(ir.Access{Size: 4, Stride: 4}, a.at(a.buffer(4*groups*f.Invocations()), self), a.Get(a.hash))
	f.Body = a.Body
	job := &engine.Job{Groups: [3]uint32{groups, 1, 1}, Memory: a.memory, Threads: 1}
	jit.Assume(f, job, seed)
	return f, job
}

// runAddressing returns the memory after a dispatch, and whether anything was out of bounds.
func runAddressing(t *testing.T, seed uint64, how opt.Options, isa jit.ISA) (memory [][]byte, faulted bool) {
	f, job := addressingKernel(seed)
	if err := opt.Run(f, how); err != nil {
		t.Fatal(err)
	}
	var kernel engine.Kernel
	if isa == jit.None {
		kernel = interp.Compile(f)
	} else {
		code, err := jit.Compile(f, jit.Options{ISA: isa, Verify: true})
		if err != nil {
			t.Fatal(err)
		}
		defer code.Close()
		kernel = code
	}
	faults, err := kernel.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return job.Memory, len(faults) > 0
}

func TestRandomAddressing(t *testing.T) {
	for seed := *addressingSeed; seed < *addressingSeed+*addressingKernels; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			want, wantFault := runAddressing(t, seed, opt.Options{Disable: []string{opt.All}, Verify: true}, jit.None)
			for _, isa := range append(jit.Available(), jit.None) {
				how := opt.Options{Target: opt.JIT}
				if isa == jit.None {
					how.Target = opt.Interpreter
				}
				got, faulted := runAddressing(t, seed, how, isa)
				for region := range want {
					if !bytes.Equal(got[region], want[region]) {
						t.Errorf("ISA %q: region %d differs", isa, region)
					}
				}
				if faulted && !wantFault {
					t.Errorf("ISA %q: a fault, where every access is in bounds", isa)
				}
			}
		})
	}
}

// TestRandomAddressingVerifies covers the targets that this machine may not be able to run.
func TestRandomAddressingVerifies(t *testing.T) {
	for seed := *addressingSeed; seed < *addressingSeed+*addressingKernels; seed++ {
		f, _ := addressingKernel(seed)
		err := opt.Run(f, opt.Options{Target: opt.JIT})
		if err == nil {
			_, err = vectorize.Compile(f, amd64.NewMachine(amd64.ISA{AVX512: seed%3 != 0, FastGather: seed%3 == 1}), true)
		}
		if err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

// TestNEONKeepsToItsRegisters runs on any machine, with and without the optional instructions.
func TestNEONKeepsToItsRegisters(t *testing.T) {
	forbidden := regexp.MustCompile(`.*(\b([wx](18|28|29|30)|w?sp)\b|\.inst).*`)
	for seed := *addressingSeed; seed < *addressingSeed+*addressingKernels/10; seed++ {
		f, _ := addressingKernel(seed)
		if err := opt.Run(f, opt.Options{Target: opt.JIT}); err != nil {
			t.Fatal(err)
		}
		var listing strings.Builder
		k, err := vectorize.Compile(f, arm64.NewMachine(arm64.ISA{Atomics: seed%2 == 0}), true)
		if err == nil {
			err = k.List(&listing)
		}
		if line := forbidden.FindString(listing.String()); err != nil || line != "" {
			t.Errorf("seed %d: got the error %v and the line %q", seed, err, line)
		}
	}
}
