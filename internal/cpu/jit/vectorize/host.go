package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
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
	args    [][2][]word // the low and high words of each, by part
	results [][]mir.Reg // for each word of each result, by part
}

// Registers gives access to the state of stopped code.
type Registers interface {
	// Words returns where r lives: a word for each lane of a vector, the two
	// of a scalar, or one with the bits of a mask. It is nil if nothing reads r.
	Words(r mir.Reg) []uint32
}

// MaxLanes is the most lanes in a wave: the largest subgroup.
const MaxLanes = 128

// read fills lanes with those of w.
func (w word) read(regs Registers, lanes []uint32) {
	if w.vec != 0 {
		copy(lanes, regs.Words(w.vec))
		return
	}
	var base, scale uint32
	if w.base != 0 {
		base = regs.Words(w.base)[0]
	}
	if w.scale != 0 {
		scale = regs.Words(w.scale)[0]
	}
	for i := range lanes {
		if lanes[i] = base + w.offset(i); w.scale != 0 {
			lanes[i] += scale * w.rows[i]
		}
	}
}

// First returns the local index of lane 0.
func (h *HostCall) First(regs Registers) int {
	if h.first.base == 0 {
		return 0
	}
	return int(regs.Words(h.first.base)[0])
}

// Active sets which lanes the instruction applies to.
func (h *HostCall) Active(regs Registers, lanes *[MaxLanes]bool) {
	for part, m := range h.active {
		set := m.bits
		if !m.isConstant() {
			words := regs.Words(m.reg)
			if set = words[0]; len(words) > 1 {
				set = 0
				for i, x := range words {
					set |= x & 1 << i
				}
			}
		}
		if m.inverted {
			set = ^set
		}
		for i := range h.width {
			lanes[part*h.width+i] = set&m.bits>>i&1 != 0
		}
	}
}

// Operand is the low and high words of a value, by lane.
type Operand [2][MaxLanes]uint32

// Arg reads argument n, unless it is a Bool. It leaves the high words of a B32 alone.
func (h *HostCall) Arg(regs Registers, n int, x *Operand) {
	for half, words := range h.args[n] {
		for part, w := range words {
			w.read(regs, x[half][part*h.width:][:h.width])
		}
	}
}

// SetResult sets result n, if the code wants it.
func (h *HostCall) SetResult(regs Registers, n int, x *Operand) {
	halves := len(h.results) / len(h.Instr.Results)
	for half, parts := range h.results[n*halves:][:halves] {
		for part, r := range parts {
			if words, lanes := regs.Words(r), x[half][part*h.width:]; len(words) == 2 {
				words[0], words[1] = lanes[0], 0
			} else {
				copy(words, lanes)
			}
		}
	}
}

// callHost has the host do in for the given lanes, or else the active ones.
func (c *compiler) callHost(in *ir.Instr, lanes []mask, results [][]mir.Reg) {
	if lanes == nil {
		lanes = c.active
	}
	h := &HostCall{Lanes: c.wave.parts * c.Width, width: c.Width, first: c.wave.first, active: lanes, results: results}
	if in != nil {
		h.Instr = in.Detached()
	}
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
		h.args = make([][2][]word, len(in.Args))
		for n, v := range in.Args {
			for half := 0; half < c.halves(v) && c.f.Type(v) != ir.Bool; half++ {
				h.args[n][half] = c.words(v, half)
				for _, w := range h.args[n][half] {
					use(w.vec, w.base, w.scale)
				}
			}
		}
	}
	c.kernel.Calls = append(c.kernel.Calls, h)
	defined := slices.Concat(results...)
	for _, r := range slices.Concat(uses, defined) {
		c.kernel.Operands[r] = mir.Location{}
	}
	c.Host(len(c.kernel.Calls), uses, defined)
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
