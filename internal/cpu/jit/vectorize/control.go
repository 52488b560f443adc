package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// frame is a construct that is being compiled.
//
// All lanes leave a construct together unless it is split, and then an exit is a
// jump. An exit from a split construct only merges its lanes into the results
// and parks them. Control then passes to the next place where lanes wait, which
// is the resume label of the innermost split construct.
type frame struct {
	in      *ir.Instr
	entry   []mask
	split   bool
	results []cell
	arrived []mir.Reg // the lanes at the end, if they may be fewer than entered
	end     mir.Label // zero for a guard
	resume  mir.Label
	fresh   bool // no lane can have left yet

	// Of this frame and those around it: the innermost that is split, and how many are loops.
	parking *frame
	loops   int

	// Loops only.
	head    mir.Label
	params  []cell
	looping []mir.Reg // phis of the lanes in this iteration, if they may change
	again   []mir.Reg // the lanes that wait for the next iteration, if some may
	pending []cell    // and their parameters
	guard   *ir.Instr // of a coherent copy, and what that does when some lane would leave there
	bail    func()
	queues  []queue
}

// maxUnskipped is the most work, in vector operations, that is cheaper to do
// under an empty mask than to branch around.
const maxUnskipped = 8

func (c *compiler) open(fr *frame) {
	if len(c.frames) > 0 {
		fr.parking, fr.loops = c.innermost().parking, c.innermost().loops
	}
	if fr.split {
		fr.parking = fr
	}
	if fr.in.Op == ir.OpLoop {
		fr.loops++
	}
	c.frames, c.constructs[fr.in].frame = append(c.frames, fr), fr
}

func (c *compiler) innermost() *frame { return c.frames[len(c.frames)-1] }

func (c *compiler) frameOf(construct *ir.Instr) *frame { return c.constructs[construct].frame }

// waiting returns where to go when no lane is left here.
func (c *compiler) waiting() mir.Label { return c.innermost().parking.resume }

// run compiles instructions for the active lanes.
func (c *compiler) run(body []*ir.Instr) {
	for i, in := range body {
		switch {
		case in.Op == ir.OpExit:
			c.exit(in)
		case in.Op == ir.OpRepeat:
			c.repeat(in)
		case !in.Op.IsConstruct():
			c.instruction(in)
		case c.isGuard(in):
			if !c.guard(in, body[i+1:]) {
				return
			}
		default:
			c.construct(in)
		}
	}
}

// under compiles a body for the lanes of masks.
func (c *compiler) under(masks []mask, body []*ir.Instr) {
	outer := c.active
	c.active = masks
	c.run(body)
	c.active = outer
}

// maybeUnder is under for masks that may be empty, in which case it goes to skip.
func (c *compiler) maybeUnder(masks []mask, body []*ir.Instr, skip mir.Label) {
	if allEmpty(masks) {
		c.Jump(skip)
		return
	}
	if !c.isTrivial(body) {
		c.branchOnLanes(masks, false, skip)
	}
	c.under(masks, body)
}

// isTrivial reports whether body is cheap, and harmless with no lane active.
func (c *compiler) isTrivial(body []*ir.Instr) bool {
	last := len(body) - 1
	return (last+len(body[last].Args))*c.wave.parts <= maxUnskipped && allArithmetic(body[:last])
}

func (c *compiler) newMasks(newRegister func(mir.Class) mir.Reg) []mir.Reg {
	regs := make([]mir.Reg, c.wave.parts)
	for part := range regs {
		regs[part] = newRegister(c.MaskClass)
	}
	return regs
}

// emptyMasks returns variables that hold no lanes.
func (c *compiler) emptyMasks() []mir.Reg {
	regs := c.newMasks(c.Variable)
	for _, r := range regs {
		c.Move(r, c.ConstantMask(0))
	}
	return regs
}

// park adds the active lanes to the variables regs.
func (c *compiler) park(regs []mir.Reg) {
	for part, r := range regs {
		if active := c.active[part]; active.bits != 0 {
			lanes := c.maskRegister(active)
			c.Update(r, func() mir.Reg { return c.Or(r, lanes) })
		}
	}
}

// activate makes regs, which hold some of the lanes of bound, the active lanes.
func (c *compiler) activate(regs []mir.Reg, bound []mask) {
	c.active = make([]mask, len(regs))
	for part, r := range regs {
		if c.Bind(r); bound[part].bits != 0 {
			c.active[part] = mask{reg: r, bits: bound[part].bits}
		}
	}
}

func (c *compiler) construct(in *ir.Instr) {
	fr := &frame{in: in, entry: c.active, split: c.shape.Split(in), end: c.NewLabel(), fresh: in.Op != ir.OpLoop}
	fr.resume = fr.end
	leaks := c.shape.Leaks(in)
	if fr.split {
		fr.results = c.newCells(in.Results, c.Variable)
		c.zero(fr.results)
		if leaks {
			fr.arrived = c.emptyMasks()
		}
	} else {
		fr.results = c.newCells(in.Results, c.Phi)
		if leaks {
			fr.arrived = c.newMasks(c.Phi)
		}
	}

	c.open(fr)
	switch {
	case in.Op == ir.OpLoop:
		c.loop(fr)
	case in.Op == ir.OpBlock:
		c.under(c.active, in.Body)
	case in == c.assumed:
		taken, _ := busyArm(in)
		c.under(c.active, arm(in, taken))
	case c.shape.Uniform(in.Args[0]):
		otherwise := c.NewLabel()
		c.branch(in.Args[0], false, otherwise)
		c.under(c.active, in.Body)
		c.Place(otherwise)
		c.under(c.active, in.Else)
	default:
		c.coherentIf(fr)
	}
	c.frames = c.frames[:len(c.frames)-1]

	c.Place(fr.end)
	c.bind(fr.results)
	c.active = fr.entry
	if leaks {
		c.activate(fr.arrived, fr.entry)
		if fr.split {
			c.branchOnLanes(c.active, false, c.waiting())
		}
	}
}

func arm(in *ir.Instr, taken bool) []*ir.Instr {
	if taken {
		return in.Body
	}
	return in.Else
}

// maskedIf runs both arms of a varying If, the shorter first.
func (c *compiler) maskedIf(fr *frame) {
	in := fr.in
	first := len(in.Body) <= len(in.Else)
	second := c.NewLabel()
	masks := [2][]mask{c.within(in.Args[0], first), c.within(in.Args[0], !first)}
	fr.resume = second
	c.maybeUnder(masks[0], arm(in, first), second)
	c.Place(second)
	fr.resume = fr.end
	c.maybeUnder(masks[1], arm(in, !first), fr.end)
}

func (c *compiler) exit(in *ir.Instr) {
	fr := c.frameOf(in.Target)
	if !fr.split {
		c.assign(fr.results, in.Args, fr.arrived...)
		c.Jump(fr.end)
		return
	}
	if fr.fresh && !c.inLoopWithin(fr) {
		c.assign(fr.results, in.Args)
	} else {
		// The only exit in a guard can write for the lanes that stay too, as they will write again.
		lanes := c.active
		if inner := c.innermost(); inner.end == 0 && c.constructs[inner.in].size == len(inner.in.Body)+len(inner.in.Else) {
			lanes = inner.entry
		}
		c.merge(fr.results, in.Args, lanes)
	}
	fr.fresh = false
	c.park(fr.arrived)
	c.Jump(c.waiting())
}

// inLoopWithin reports whether a loop is open inside outer.
func (c *compiler) inLoopWithin(outer *frame) bool {
	return outer.in.Op == ir.OpLoop || c.innermost().loops > outer.loops
}

// isGuard reports whether in is an If with one empty arm, whose other arm leaves
// for somewhere further out: a break, a continue or a return.
func (c *compiler) isGuard(in *ir.Instr) bool {
	_, ok := busyArm(in)
	return ok && len(c.constructs[in].exits) == 1 && c.constructs[in].escapes
}

// guard compiles a guard, which rest follows, and reports whether rest is still to be compiled.
func (c *compiler) guard(in *ir.Instr, rest []*ir.Instr) bool {
	cond, leave := in.Args[0], !isEmpty(in, in.Body)
	fr := c.innermost()
	switch {
	case in == fr.guard:
		fr.bail()
	case c.shape.Uniform(cond):
		c.uniformGuard(in, leave)
	case c.worthCopying(cond, !leave, rest):
		divergent := c.NewLabel()
		c.requireAll(cond, !leave, divergent)
		c.under(c.active, rest)
		c.Cold(divergent, func() {
			if c.maskedGuard(in, leave) {
				c.run(rest)
			}
		})
		return false
	default:
		return c.maskedGuard(in, leave)
	}
	return true
}

func (c *compiler) uniformGuard(in *ir.Instr, leave bool) {
	label, leaving := c.NewLabel(), arm(in, leave)
	if last := leaving[len(leaving)-1]; len(leaving) == 1 && last.Op == ir.OpExit && last.Target.Op == ir.OpLoop {
		c.branch(in.Args[0], leave, label)
		c.Cold(label, func() { c.under(c.active, leaving) })
		return
	}
	c.branch(in.Args[0], !leave, label)
	c.under(c.active, leaving)
	c.Place(label)
}

// maskedGuard reports whether any lane can stay.
func (c *compiler) maskedGuard(in *ir.Instr, leave bool) bool {
	after := c.NewLabel()
	c.open(&frame{in: in, entry: c.active, split: true, resume: after})
	c.maybeUnder(c.within(in.Args[0], leave), arm(in, leave), after)
	c.frames = c.frames[:len(c.frames)-1]
	c.Place(after)
	c.active = c.within(in.Args[0], !leave)
	c.branchOnLanes(c.active, false, c.waiting())
	return !allEmpty(c.active)
}

func (c *compiler) loop(fr *frame) {
	if guard := c.coherentGuard(fr.in); guard != nil {
		c.coherentLoop(fr, guard)
	} else {
		c.maskedLoop(fr, fr.in.Args)
	}
}

// maskedLoop compiles a loop that starts with the given parameters.
func (c *compiler) maskedLoop(fr *frame, start []ir.Value) {
	in := fr.in
	fr.head, fr.params = c.NewLabel(), c.newParams(in)
	if fr.split || c.shape.Leaks(in) {
		fr.looping = c.newMasks(c.Phi)
	}
	c.openQueues(fr)
	c.assign(fr.params, start, fr.looping...)
	c.Loop(fr.head, func() {
		c.bind(fr.params)
		if fr.looping != nil {
			c.activate(fr.looping, fr.entry)
		}
		if !c.shape.Deferred(in) {
			c.run(in.Body)
			return
		}
		fr.resume, fr.again, fr.pending = c.NewLabel(), c.emptyMasks(), c.newCells(in.Params, c.Variable)
		c.zero(fr.pending)
		c.under(c.active, in.Body)
		c.Place(fr.resume)
		c.bind(fr.pending)
		c.activate(fr.again, fr.entry)
		c.branchOnLanes(c.active, false, fr.end)
		c.backEdge(fr, in.Params)
	})
}

func (c *compiler) repeat(in *ir.Instr) {
	fr := c.frameOf(in.Target)
	if fr.again == nil {
		c.backEdge(fr, in.Args)
		return
	}
	c.merge(fr.pending, in.Args, c.active)
	c.park(fr.again)
	c.Jump(c.waiting())
}

func (c *compiler) backEdge(fr *frame, params []ir.Value) {
	if c.kernel.Coroutines > 1 && c.polling[fr.in] && !c.constructs[fr.in].barrier {
		c.yieldIfStuck(fr)
	}
	c.assign(fr.params, params, fr.looping...)
	c.Repeat(fr.head, c.finished)
}

// yieldIfStuck lets the other waves run, unless a lane has just left the loop. That
// can happen only so often, and waves that took turns at retrying would foil each other.
func (c *compiler) yieldIfStuck(fr *frame) {
	onward, gone := c.NewLabel(), make([]mask, len(fr.looping))
	for part, r := range fr.looping {
		gone[part] = c.and(mask{reg: r, bits: fr.entry[part].bits}, c.not(c.active[part]))
	}
	c.branchOnLanes(gone, true, onward)
	c.Switch()
	c.Place(onward)
}
