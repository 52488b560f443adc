package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// What an invocation computes from its local id alone, such as the twiddle
// factors of an FFT, is the same in every workgroup. If there is much of that,
// a preamble computes it once, into slots that stay valid.

const (
	// minPreambleGain is the least operations that each slot must spare.
	minPreambleGain = 4
	// maxPreambleBytes keeps the slots in the second-level cache.
	maxPreambleBytes = 128 << 10
)

// extractPreamble removes such instructions from the function and returns them, if that pays.
func (p *planner) extractPreamble() (preamble []*ir.Instr) {
	local := make([]bool, p.f.NumValues())
	isLocal := func(v ir.Value) bool {
		def := p.f.Def(v)
		return local[v] || def.Op == ir.OpConst || def.Op == ir.OpBuiltin && !p.group.Uniform(v)
	}
	moves := func(v ir.Value) bool { return local[v] && p.cost[v] > maxRecomputed }
	slots := make(map[ir.Value]bool)
	ir.Walk(p.f.Body, func(in *ir.Instr) {
		if in.Op.IsArithmetic() && !p.group.Uniform(in.Result()) && !slices.ContainsFunc(in.Args, func(v ir.Value) bool { return !isLocal(v) }) {
			if local[in.Result()] = true; moves(in.Result()) {
				preamble = append(preamble, in)
			}
			return
		}
		for _, v := range in.Args {
			if moves(v) {
				slots[v] = true
			}
		}
	})
	if len(slots) == 0 || len(preamble) < minPreambleGain*len(slots) || 4*len(slots)*p.f.Invocations() > maxPreambleBytes {
		return nil
	}
	isMoved := func(in *ir.Instr) bool { return in.Op.IsArithmetic() && moves(in.Result()) }
	p.f.Body = slices.DeleteFunc(p.f.Body, isMoved)
	ir.Walk(p.f.Body, func(in *ir.Instr) {
		if in.Op.IsConstruct() {
			in.Body, in.Else = slices.DeleteFunc(in.Body, isMoved), slices.DeleteFunc(in.Else, isMoved)
		}
	})
	return preamble
}
