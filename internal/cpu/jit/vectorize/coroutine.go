package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// coroutines compiles the whole function for one wave. Each wave of a workgroup
// runs it with a frame of its own, and they take turns at barriers and in loops
// that poll. The last to reach the end returns to the host.
func (c *compiler) coroutines() {
	k, n := c.kernel, c.f.Invocations()
	k.WaveSize = c.waveSize(c.f.Body, n)
	k.Coroutines = (n + k.WaveSize - 1) / k.WaveSize
	for region := range c.shared {
		c.shared[region] = true
	}
	c.shape.Update(c.f.Body, k.WaveSize)
	c.planTiles(c.f.Body, false)

	c.barriers = make(map[*ir.Instr]int32)
	var first word
	if k.Coroutines > 1 {
		first = waveStart(c.Fixed(mir.Scalar, mir.Mem{Kind: mir.Frame, Disp: abi.FrameFirst}), k.WaveSize)
	}
	c.startWave(k.WaveSize, n, first)
	c.run(c.f.Body)
	c.rendezvous(nil, word{})
}

func (c *compiler) barrier(in *ir.Instr) { c.rendezvous(in, c.word(in.Args[0], 0, 0)) }

// rendezvous waits for the other waves at an instance of a barrier, or at the
// end if in is nil. It is a fault if any lane is missing or a wave is elsewhere.
func (c *compiler) rendezvous(in *ir.Instr, instance word) {
	diverged, passed := c.NewLabel(), c.NewLabel()
	// A barrier may be compiled twice, and waves may meet at it in different
	// copies. All go by the number of the first copy's host call.
	site, copied := c.barriers[in]
	if !copied {
		site = int32(len(c.kernel.Calls) + 1)
		c.barriers[in] = site
	}
	fault := func() {
		c.callHost(in, nil, nil)
		c.Jump(c.finished)
	}
	missing := make([]mask, c.wave.parts)
	for part, entry := range c.wave.entry {
		if entry != c.active[part] {
			missing[part] = c.and(entry, c.not(c.active[part]))
		}
	}
	c.branchOnLanes(missing, true, diverged)
	if c.kernel.Coroutines == 1 {
		c.Cold(diverged, fault)
		return
	}

	// All lanes are here, so lane 0 has the instance whatever its shape.
	id := c.Scalar(ir.OpShl, 8, target.R(c.InRegister(c.scalar(instance))), target.I(32))
	id = c.Scalar(ir.OpOr, 8, target.R(id), target.I(site))
	arrived, later, wait := c.LoadScalar(field(abi.Arrived), 4), c.NewLabel(), c.NewLabel()
	c.Branch(test(ir.OpNe, target.R(arrived), target.I(0)), later)
	c.StoreScalar(field(abi.Barrier), 8, target.R(id))
	c.Place(later)
	c.Branch(target.Test{Op: ir.OpNe, Size: 8, A: target.R(id), B: target.R(c.LoadScalar(field(abi.Barrier), 8))}, diverged)
	c.Branch(test(ir.OpNe, target.R(arrived), target.I(int32(c.kernel.Coroutines-1))), wait)
	c.StoreScalar(field(abi.Arrived), 4, target.I(0))
	c.Modify(ir.OpAdd, field(abi.Released), 4, target.I(1), false)
	c.Jump(passed)
	c.Cold(diverged, fault)
	c.Place(wait)
	c.Modify(ir.OpAdd, field(abi.Arrived), 4, target.I(1), false)
	released, head := c.LoadScalar(field(abi.Released), 4), c.NewLabel()
	c.Loop(head, func() {
		c.Switch()
		c.Branch(test(ir.OpNe, target.R(released), target.R(c.LoadScalar(field(abi.Released), 4))), passed)
		c.Repeat(head, c.finished)
	})
	c.Place(passed)
}
