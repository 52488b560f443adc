// Package vectorize compiles the program of one invocation into machine code
// for whole workgroups.
//
// Barriers cut the program into segments (plan.go). Control flow around
// barriers becomes scalar code that runs once for the workgroup, and each
// segment becomes a loop over waves: runs of invocations that fill a few
// vectors, called parts (segment.go). A kernel that cannot be cut that way runs
// each wave as a coroutine (coroutine.go).
//
// Inside a wave, divergent control flow runs under masks (control.go). Integers
// stay in the form "scalar plus a constant for each lane" for as long as they
// can (word.go), so that most accesses become plain vector loads and stores,
// with one scalar bounds check (place.go). An access that fails its check is
// redone by the host, lane by lane (host.go).
package vectorize

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/uniformity"
)

// Kernel is compiled code, with what the host must know to run it.
type Kernel struct {
	*target.Image
	Layout
	Calls []*HostCall // by abi.Context.Site, less one
	// Operands says where the registers that they read and write live.
	Operands map[mir.Reg]mir.Location
	// Coroutines is how many frames the code needs, each for WaveSize
	// invocations. If it is not zero, the code runs one workgroup at a time.
	Coroutines int
	WaveSize   int
	Waits      bool // whether a workgroup may wait for another
}

// compiler holds the state of one compilation.
type compiler struct {
	target.Target
	*target.Builder
	*facts
	fencer target.Fencer // nil if no fence is needed
	kernel *Kernel
	f      *ir.Func
	group  *uniformity.Info // over the workgroup
	shape  *uniformity.Info // over the current wave

	notes      notes
	values     []*value
	slots      map[ir.Value]int32 // where values that cross segments are saved
	freeSlots  []int32
	queueHomes []mir.Mem // see ahead.go
	tiles      tiles
	temporary  int32 // bytes of the staging area in use

	wave    wave
	active  []mask // the lanes that run the current instruction; never all empty
	frames  []*frame
	assumed *ir.Instr // an If whose busy arm every lane of the wave takes
	steady  bool      // the segment does not write workgroup memory
	copies  int       // instructions that may still be compiled twice

	barriers map[*ir.Instr]int32 // the number that coroutines know each by
	finished mir.Label
}

// Compile translates f, which must have been legalized, and changes it on the way.
// The target must have no code yet. With verify set it checks the code
// before registers are allocated.
func Compile(f *ir.Func, t target.Target, verify bool) (*Kernel, error) {
	c := &compiler{Target: t, Builder: t.Base(), kernel: &Kernel{Operands: make(map[mir.Reg]mir.Location)}, f: f, slots: make(map[ir.Value]int32)}
	c.findFencer()
	plan := c.prepare()
	c.shape = c.group.Clone()
	c.values = make([]*value, f.NumValues())
	c.copies = maxCopies
	c.finished = c.NewLabel()
	c.layOut()
	c.findTallies()

	if plan != nil {
		c.segment(plan.preamble)
		c.eachWorkgroup(func() { c.steps(plan.steps) })
	} else {
		c.coroutines()
	}
	c.Place(c.finished)
	c.Return()

	k := c.kernel
	if k.Frames > limits.ThreadBytes {
		return nil, diag.Errorf(diag.Limit, diag.Position{},
			"a workgroup needs %d MiB for its variables; the limit is %d MiB", k.Frames>>20, limits.ThreadBytes>>20)
	}
	code := c.Finish()
	code.Schedule(c.Registers*3/4, !c.observes) // the rest are for what comes from outside
	if verify {
		if err := code.Verify(); err != nil {
			return nil, fmt.Errorf("internal error in the JIT: %w", err)
		}
	}
	k.Image = c.Assemble(code, k.Coroutines > 0, int32(k.Frames))
	for r := range k.Operands {
		k.Operands[r] = k.Locations[r]
	}
	return k, nil
}

// Trim drops what the host has no use for once the code is mapped: all of the image but its constants.
func (k *Kernel) Trim() { k.Bytes, k.Locations = slices.Clone(k.Bytes[:k.Text]), nil }

// eachWorkgroup builds the loop over the workgroups that the host asked for.
func (c *compiler) eachWorkgroup(body func()) {
	head := c.NewLabel()
	c.Loop(head, func() {
		c.Island(func() {
			c.clearWorkgroupMemory()
			body()
		})
		next := c.NewLabel()
		for axis := range int32(3) {
			id := field(abi.Group + 8*axis)
			advanced := c.Scalar(ir.OpAdd, 4, target.R(c.LoadScalar(id, 4)), target.I(1))
			c.StoreScalar(id, 4, target.R(advanced))
			c.Branch(test(ir.OpULt, target.R(advanced), target.R(c.LoadScalar(field(abi.Groups+8*axis), 4))), next)
			c.StoreScalar(id, 4, target.I(0))
		}
		c.Place(next)
		c.Modify(ir.OpAdd, field(abi.Remaining), 4, target.I(-1), false)
		c.Branch(test(ir.OpEq, target.R(c.LoadScalar(field(abi.Remaining), 4)), target.I(0)), c.finished)
		c.Repeat(head, c.finished)
	})
}

// field returns the place at an offset in the thread's memory.
func field(offset int32) mir.Mem { return mir.At(mir.Context, offset) }

// test returns a comparison of 32-bit scalars.
func test(op ir.Op, a, b target.Operand) target.Test { return target.Test{Op: op, Size: 4, A: a, B: b} }

// instruction compiles anything but control flow.
func (c *compiler) instruction(in *ir.Instr) {
	c.temporary = 0
	switch op := in.Op; {
	case op.IsArithmetic():
		c.arithmetic(in)
	case op.IsMatrix():
		c.matrix(in)
	case op.IsSubgroup():
		c.fence(c.ordering(in))
		c.subgroup(in)
	case op.IsAccess():
		c.fence(c.ordering(in) & ir.Release)
		c.access(in)
		c.fence(c.ordering(in) & ir.Acquire)
	case op == ir.OpReset:
		c.reset(ir.RegionID(in.Imm))
	case op == ir.OpCheck:
		c.check(in)
	case op == ir.OpBarrier:
		c.fence(c.ordering(in))
		c.barrier(in)
	case op == ir.OpFence:
		c.fence(c.ordering(in))
	default:
		panic("vectorize: " + op.String() + " was not legalized")
	}
	c.fillTiles(in)
}
