package opt

import "github.com/lockstep/lockstep/internal/ir"

// maxHoisted is the most instructions that go before one loop, each of which holds a register throughout it.
const maxHoisted = 256

// hoist moves arithmetic out of every loop that does not change its operands,
// unless the target is the JIT, which knows better what registers can hold. It
// assumes SSA. A plain load moves out of one loop, if nothing there can change
// its memory, and only from before the first branch, so that it cannot fault
// where the program would not.
//
//	loop L1 v1 = 0 {                v2 = mul group.x, 24
//	  v2 = mul group.x, 24    =>    loop L1 v1 = 0 {
//	  v3 = add v1, v2                 v3 = add v1, v2
func hoist(e *editor) {
	h := hoister{editor: e, depth: newTable[int32](e.F)}
	e.summarise(e.F.Body)
	e.F.Body = h.body(e.F.Body, nil)
}

type hoister struct {
	*editor
	depth  table[int32]  // how many loops are around each value
	before [][]*ir.Instr // what will go before each open loop
}

func (h *hoister) place(values []ir.Value, depth int) {
	for _, v := range values {
		h.depth[v] = int32(depth)
	}
}

// body edits a body; loop is its owner if that is a loop.
func (h *hoister) body(body []*ir.Instr, loop *ir.Instr) []*ir.Instr {
	base, here := len(h.Body), len(h.before)
	for _, in := range body {
		depth := h.destination(in, loop)
		h.place(in.Results, depth)
		switch {
		case depth < here:
			h.before[depth] = append(h.before[depth], in)
			continue
		case in.Op == ir.OpLoop:
			h.before = append(h.before, nil)
			h.place(in.Params, here+1)
			in.Body = h.body(in.Body, in)
			h.Body, h.before = append(h.Body, h.before[here]...), h.before[:here]
		case in.Op.IsConstruct():
			in.Body, in.Else = h.body(in.Body, nil), h.body(in.Else, nil)
		}
		if in.Op.IsConstruct() {
			loop = nil
		}
		h.Body = append(h.Body, in)
	}
	return h.cut(base, body)
}

// destination returns how many loops must stay around in. Loop, if set, is sure to run it.
func (h *hoister) destination(in *ir.Instr, loop *ir.Instr) int {
	depth := len(h.before)
	switch {
	case in.Op.IsArithmetic() && h.target != JIT:
		depth = 0
	case in.Op == ir.OpLoad && loop != nil && h.target != Checker && !in.Access.Observed():
		if class, ok := h.class(in); ok && (class == invariantClass || loop.Imm>>class&1 == 0) {
			depth--
		}
	}
	for _, v := range in.Args {
		depth = max(depth, int(h.depth[v]))
	}
	if depth < len(h.before) && len(h.before[depth]) == maxHoisted {
		return len(h.before)
	}
	return depth
}
