package opt

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// skipZeroing removes the stores with which a shader clears Workgroup memory
// that is still zero from the start, and the barrier after them if it is left
// with nothing to order. Every WGSL shader begins that way. It assumes SSA and
// no data races. Atomic stores stay.
//
//	store 1, local.index, 0, 0 workgroup stride=4
//	barrier scope=workgroup                          =>    v1 = load 2, ...
//	v1 = load 2, ...
func skipZeroing(e *editor) {
	var first *ir.Instr
	contains(e.F.Body, func(in *ir.Instr) bool {
		first = in
		return e.clears(in) || e.spoils(in)
	})
	if first == nil || !e.clears(first) {
		return
	}
	p, fresh := &e.prover, true
	var searched *ir.Instr // the end of the outermost open loop
	p.prove(false, func(in *ir.Instr) (ir.Value, bool) {
		switch {
		case in == searched:
			searched = nil
		case fresh && in.Op == ir.OpLoop && searched == nil:
			fresh, searched = !contains(in.Body, e.spoils), last(in.Body)
		default:
			fresh = fresh && !e.spoils(in)
		}
		return 0, !fresh || !e.clears(in) || in.Access.Observed() || !p.inBounds(in)
	})
	shared := func(in *ir.Instr) bool {
		return in.Access != nil && in.Access.Space != ir.Private && in.Access.Flags&ir.Invariant == 0
	}
	at := slices.IndexFunc(e.F.Body, func(in *ir.Instr) bool { return contains([]*ir.Instr{in}, shared) })
	if at >= 0 && e.F.Body[at].Op == ir.OpBarrier {
		e.F.Body = slices.Delete(e.F.Body, at, at+1)
	}
}

// clears reports whether in stores only zeros to Workgroup memory.
func (e *editor) clears(in *ir.Instr) bool {
	return in.Op == ir.OpStore && in.Access.Space == ir.Workgroup &&
		!slices.ContainsFunc(in.Args[ir.ArgData:], func(v ir.Value) bool { return !e.is(v, 0) })
}

// spoils reports whether in may write something else to Workgroup memory, or wait for an invocation that does.
func (e *editor) spoils(in *ir.Instr) bool {
	if in.Access == nil || e.clears(in) {
		return false
	}
	return !in.Op.IsAccess() || in.Access.Observed() || in.Op != ir.OpLoad && in.Access.Space == ir.Workgroup
}
