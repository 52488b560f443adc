package opt

import "github.com/lockstep/lockstep/internal/ir"

// maxHoisted is the most instructions that go before one loop, each of which holds a register throughout it.
const maxHoisted = 256

// hoist moves arithmetic out of every loop that does not change its operands,
// unless the target is the JIT, which knows better what registers can hold. It
// assumes SSA. An Invariant load moves out of one loop, and only from before
// the first branch, so that it cannot fault where the program would not.
//
//	loop L1 v1 = 0 {                v2 = mul group.x, 24
//	  v2 = mul group.x, 24    =>    loop L1 v1 = 0 {
//	  v3 = add v1, v2                 v3 = add v1, v2
func hoist(e *editor) {
	h := hoister{editor: e, depth: newTable[int32](e.F)}
	e.F.Body = h.body(e.F.Body, false)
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

// body edits a body; certain says that it starts whenever the innermost loop does.
func (h *hoister) body(body []*ir.Instr, certain bool) []*ir.Instr {
	base, here := len(h.Body), len(h.before)
	for _, in := range body {
		depth := h.destination(in, certain)
		h.place(in.Results, depth)
		switch {
		case depth < here:
			h.before[depth] = append(h.before[depth], in)
			continue
		case in.Op == ir.OpLoop:
			h.before = append(h.before, nil)
			h.place(in.Params, here+1)
			in.Body = h.body(in.Body, true)
			h.Body, h.before = append(h.Body, h.before[here]...), h.before[:here]
		case in.Op.IsConstruct():
			in.Body, in.Else = h.body(in.Body, false), h.body(in.Else, false)
		}
		certain = certain && !in.Op.IsConstruct()
		h.Body = append(h.Body, in)
	}
	return h.cut(base, body)
}

// destination returns how many loops must stay around in.
func (h *hoister) destination(in *ir.Instr, certain bool) int {
	depth := len(h.before)
	switch {
	case in.Op.IsArithmetic() && h.target != JIT:
		depth = 0
	case in.Op == ir.OpLoad && certain && h.target != Checker && in.Access.Flags&ir.Invariant != 0 && !in.Access.Observed():
		depth--
	}
	for _, v := range in.Args {
		depth = max(depth, int(h.depth[v]))
	}
	if depth < len(h.before) && len(h.before[depth]) == maxHoisted {
		return len(h.before)
	}
	return depth
}
