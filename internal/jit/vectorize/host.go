package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/jit/mir"
)

// HostCall is a place where code stops for the host to do one instruction: an
// access that may be out of bounds, a failed check, or a barrier that diverged.
// It records where the operands live, so the call itself is two instructions.
type HostCall struct {
	Instr *ir.Instr // nil at the end of the function
	Lanes int

	width   int
	first   word
	active  []mask
	args    []value
	results [][]mir.Reg // for each word of each result, by part
}

// Registers gives access to the state of stopped code.
type Registers interface {
	// Get returns a lane of r: of a scalar, its value, and of a mask, zero or not.
	Get(r mir.Reg, lane int) uint32
	// Set changes a lane of the scalar or vector r.
	Set(r mir.Reg, lane int, x uint32)
}

func (w word) read(regs Registers, lane int) uint32 {
	if w.vec != 0 {
		return regs.Get(w.vec, lane)
	}
	x := w.offset(lane)
	if w.base != 0 {
		x += regs.Get(w.base, 0)
	}
	if w.scale != 0 {
		x += regs.Get(w.scale, 0) * w.rows[lane]
	}
	return x
}

// First returns the local index of lane 0.
func (h *HostCall) First(regs Registers) int { return int(h.first.read(regs, 0)) }

// Active reports whether the instruction applies to a lane.
func (h *HostCall) Active(regs Registers, lane int) bool {
	m, i := h.active[lane/h.width], lane%h.width
	return m.bits>>i&1 != 0 && (m.isConstant() || (regs.Get(m.reg, i) == 0) == m.inverted)
}

// Arg returns a lane of argument n, which is no Bool.
func (h *HostCall) Arg(regs Registers, n, lane int) (x uint64) {
	for half, words := range h.args[n].words {
		if words != nil {
			x |= uint64(words[lane/h.width].read(regs, lane%h.width)) << (32 * half)
		}
	}
	return x
}

// SetResult sets a lane of result n, if the code wants it.
func (h *HostCall) SetResult(regs Registers, n, lane int, x uint64) {
	halves := len(h.results) / len(h.Instr.Results)
	for half, parts := range h.results[n*halves:][:halves] {
		regs.Set(parts[lane/h.width], lane%h.width, uint32(x>>(32*half)))
	}
}

// callHost has the host do in for the given lanes, or else the active ones.
func (c *compiler) callHost(in *ir.Instr, lanes []mask, results [][]mir.Reg) {
	if lanes == nil {
		lanes = c.active
	}
	h := HostCall{Instr: in, Lanes: c.wave.parts * c.Width, width: c.Width, first: c.wave.first, active: lanes, results: results}
	var uses []mir.Reg
	use := func(regs ...mir.Reg) {
		for _, r := range regs {
			if r != 0 && !slices.Contains(uses[max(0, len(uses)-4):], r) {
				uses = append(uses, r)
			}
		}
	}
	use(h.first.base)
	for _, m := range lanes {
		use(m.reg)
	}
	if in != nil && in.Op != ir.OpBarrier {
		h.args = make([]value, len(in.Args))
		for n, v := range in.Args {
			for half := 0; half < c.halves(v) && c.f.Type(v) != ir.Bool; half++ {
				h.args[n].words[half] = c.words(v, half)
				for _, w := range h.args[n].words[half] {
					use(w.vec, w.base, w.scale)
				}
			}
		}
	}
	c.kernel.Calls = append(c.kernel.Calls, h)
	c.Host(len(c.kernel.Calls), uses, slices.Concat(results...))
}

func (c *compiler) check(in *ir.Instr) {
	failing := c.within(in.Args[0], true)
	if allEmpty(failing) {
		return
	}
	report, done := c.NewLabel(), c.NewLabel()
	c.branchOnLanes(failing, true, report)
	c.Cold(report, func() {
		c.callHost(in, failing, nil)
		c.Jump(done)
	})
	c.Place(done)
}
