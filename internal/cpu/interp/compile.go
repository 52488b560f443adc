package interp

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/uniformity"
)

// maxHoisted bounds the registers that hold functions of the local id for good.
const maxHoisted = 128

// op is one step of a program.
type op struct {
	run    kernel
	r      [8]reg // for arithmetic, the result and then the operands
	target int32  // of a jump
	n      uint32 // a label, a depth or a scale, as run says
	in     *ir.Instr
}

// kernel does an op for the active lanes of a wave.
type kernel func(*Wave, *op)

type compiler struct {
	*Program
	allocator

	watch      func(*ir.Instr) Watch // nil if there is no monitor
	shapes     *uniformity.Info
	constructs map[*ir.Instr]*construct
	fixed      []bool // by virtual register: whether the prologue sets it
	hoisted    int
	stack      []*label // the open labels, outermost first
}

func compile(f *ir.Func, watch func(*ir.Instr) Watch) *Program {
	c := &compiler{Program: &Program{f: f, lanes: f.Invocations()}, watch: watch}
	c.constructs, c.polls = analyze(f)
	if c.polls = c.polls || f.Order != 0; c.polls {
		c.lanes = min(c.lanes, int(f.SubgroupSize))
	}
	c.shapes = uniformity.Analyze(f, c.lanes)
	c.places = make([]reg, f.NumValues())
	c.virtuals = make([]virtual, 1, f.NumValues())
	c.code = make([]op, 0, f.NumValues())
	c.layOutRegions()

	end := c.openLabel()
	end.gathers = true
	c.body(f.Body, false)
	c.stack = nil
	c.land(end.arrivals)
	c.emit(finish, nil)
	c.assignRegisters()
	return c.Program
}

func (c *compiler) assignRegisters() {
	c.file.size = c.allocate(len(c.code), c.lanes)
	for _, code := range [][]op{c.prologue, c.code} {
		for i := range code {
			for k := range code[i].r {
				c.resolve(&code[i].r[k])
			}
		}
	}
	for i := range c.places {
		c.resolve(&c.places[i])
	}
	for i := range c.file.constants {
		c.resolve(&c.file.constants[i].reg)
	}
	for i := range c.file.builtins {
		c.resolve(&c.file.builtins[i])
	}
}

func (c *compiler) pc() int { return len(c.code) }

// emit appends an op, which stays valid until the next one.
func (c *compiler) emit(run kernel, in *ir.Instr, regs ...reg) *op {
	for _, r := range regs {
		c.touch(r, c.pc())
	}
	c.code = append(c.code, op{run: run, in: in})
	o := &c.code[len(c.code)-1]
	copy(o.r[:], regs)
	return o
}

// define gives v a register that is live from the next op.
func (c *compiler) define(v ir.Value, uniform bool) reg {
	class := scalar
	if !uniform {
		class = vectorOf(c.f.Type(v))
	}
	c.places[v] = c.newRegister(class, c.pc())
	return c.places[v]
}

// use returns the register that holds v.
func (c *compiler) use(v ir.Value) reg {
	if c.places[v].at == 0 {
		c.places[v] = c.leaf(c.f.Def(v))
	}
	return c.places[v]
}

func (c *compiler) leaf(in *ir.Instr) reg {
	b := ir.Builtin(in.Imm)
	switch {
	case in.Op == ir.OpConst:
		return c.constant(in.Imm)
	case in.Op == ir.OpBuiltin && b >= ir.GroupX:
		c.file.builtins[b] = c.newPinned(scalar)
	case in.Op == ir.OpBuiltin && variesByLane(c.f, b):
		c.file.builtins[b] = c.newFixed(vector32)
	default:
		return c.constant(0)
	}
	return c.file.builtins[b]
}

func variesByLane(f *ir.Func, b ir.Builtin) bool {
	if b == ir.LocalIndex {
		return f.Invocations() > 1
	}
	return f.Size[b-ir.LocalX] > 1
}

func (c *compiler) constant(bits uint64) reg {
	r := c.newFixed(scalar)
	c.file.constants = append(c.file.constants, constant{r, bits})
	return r
}

// newFixed returns a register whose value is the same in every workgroup.
func (c *compiler) newFixed(class class) reg {
	r := c.newPinned(class)
	c.fixed = append(c.fixed, make([]bool, int(r.at)+1-len(c.fixed))...)
	c.fixed[r.at] = true
	return r
}

// compute emits a pure function of args, in the prologue if they are all known
// there, and returns its result.
func (c *compiler) compute(run kernel, in *ir.Instr, class class, args ...reg) reg {
	hoist := c.hoisted < maxHoisted
	for _, r := range args {
		hoist = hoist && int(r.at) < len(c.fixed) && c.fixed[r.at]
	}
	var regs [4]reg
	copy(regs[1:], args)
	if !hoist {
		regs[0] = c.newRegister(class, c.pc())
		c.emit(run, in, regs[:1+len(args)]...)
		return regs[0]
	}
	c.hoisted++
	regs[0] = c.newFixed(class)
	o := op{run: run, in: in}
	copy(o.r[:], regs[:])
	c.prologue = append(c.prologue, o)
	return regs[0]
}

// vector returns a register that holds v in each lane.
func (c *compiler) vector(v ir.Value) reg {
	r := c.use(v)
	if r.class != scalar {
		return r
	}
	class := vectorOf(c.f.Type(v))
	return c.compute(moveKernel(class, scalar), nil, class, r)
}

// body compiles instructions. If tail is set, no code of the innermost loop follows them.
func (c *compiler) body(body []*ir.Instr, tail bool) {
	for _, in := range body {
		switch {
		case in.Op.IsConstruct():
			final := !c.constructs[in].exits
			c.construct(in, tail && final)
			if final {
				return
			}
		case in.Op == ir.OpExit:
			c.exit(in)
		case in.Op == ir.OpRepeat:
			c.repeat(in, tail)
		default:
			c.before(in)
			c.instruction(in)
			c.after(in)
		}
	}
}

func (c *compiler) instruction(in *ir.Instr) {
	if !in.Op.IsAccess() && in.AcrossWorkgroups() != 0 {
		c.emit(fence, in)
	}
	switch {
	case in.Op.IsArithmetic():
		c.arithmetic(in)
	case in.Op.IsAccess():
		c.access(in)
	case in.Op == ir.OpFence, in.Op == ir.OpSubgroupBarrier:
		// A subgroup runs in step.
	case in.Op.IsMatrix():
		c.matrix(in)
	case in.Op.IsSubgroup():
		c.subgroup(in)
	case in.Op == ir.OpTaint:
		c.taint(in)
	case in.Op == ir.OpReset:
		c.emit(resetPrivate, in)
	case in.Op == ir.OpBarrier:
		c.emit(barrier, in).n = uint32(len(c.open))
	case in.Op == ir.OpCheck:
		var regs [5]reg
		for i, v := range in.Args {
			regs[i] = c.use(v)
		}
		run := check
		if c.f.Checks[in.Imm].Kind == ir.Trap {
			run = trap
		}
		c.emit(run, in, regs[:]...)
	default:
		panic("interp: cannot run " + in.Op.String())
	}
}

// taint copies the value, since a register has one name.
func (c *compiler) taint(in *ir.Instr) {
	from := c.use(in.Args[0])
	c.move(c.define(in.Result(), from.class == scalar), from)
}

func (c *compiler) move(to, from reg) {
	if to != from {
		c.emit(moveKernel(to.class, from.class), nil, to, from)
	}
}
