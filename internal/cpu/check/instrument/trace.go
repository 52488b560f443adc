package instrument

import (
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
)

// Memory that is ordered by atomics, as the flags of a look-back scan are, is beyond
// the filter. Its accesses go to the host's race detector, with everything that can
// order them. They are few, and the bulk of the kernel's memory is still filtered.

// traceAccess follows an access, which had the given address before it was instrumented.
func (p *pass) traceAccess(in *ir.Instr, k *race.Kind, at ir.Address) {
	m := p.Memories[k.Region]
	orders := p.model.Releases && m.Mode != Unchecked && m.Atomics && (k.Atomic || k.Writes)
	if !p.traces || m.Mode != Traced && !orders && !(k.Atomic && in.Access.Semantics != 0) {
		return
	}
	failed := p.U32(0)
	if in.Op == ir.OpAtomic && ir.Op(in.Imm) == ir.CompareExchange {
		failed = p.Op(ir.OpSelect, p.Op(ir.OpEq, in.Result(), in.Args[ir.ArgData+1]), failed, p.U32(1))
	}
	p.trap(Trap{Reason: Trace, Region: k.Region, Instr: in.Detached(), Kind: k}, p.Bool(true), at.Region, at.Index, at.Offset, failed)
}

// traceOrdering follows a fence or a barrier.
func (p *pass) traceOrdering(in *ir.Instr) {
	switch t := (Trap{Reason: Trace, Instr: in.Detached()}); {
	case !p.traces:
	case in.Op == ir.OpBarrier:
		// One invocation speaks for all, and they wait until it has.
		p.trap(t, p.with(ir.OpEq, p.F.Builtin(ir.LocalIndex), 0))
		p.Emit(ir.OpBarrier, 0).Access = in.Access
	default:
		p.trap(t, p.Bool(true))
	}
}
