package instrument

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// Idle lanes are often turned away by a second test, after one on unset data:
//
//	if v > 0 && i < n { store }        if v > 0 { if i < n { store } }
//
// Where that fails, the first branch is moot. It need not have run to show that, if it is
// arithmetic on what is known before the branch. So a copy of it is made there, and an
// OpTaint of the kind ir.Moot takes the poison from the condition. Code that follows no
// poison has no use for the copy.

// mostCopied bounds the instructions of a copy.
const mostCopied = 16

// ExcuseMootBranches rewrites f so.
func ExcuseMootBranches(f *ir.Func) {
	m := mooter{Builder: ir.NewBuilder(f), poisonable: Poisonable(f, func(in *ir.Instr) bool { return MakesPoison(in) || in.Op.IsAccess() })}
	m.check = f.AddCheck(ir.Check{Kind: ir.Moot})
	f.Body = m.body(f.Body)
}

type mooter struct {
	*ir.Builder
	poisonable map[ir.Value]bool
	check      uint64
}

func (m *mooter) body(body []*ir.Instr) []*ir.Instr {
	return m.Nested(func() {
		for _, in := range body {
			if m.Site = in.Site; in.Op == ir.OpIf && m.poisonable[in.Args[0]] {
				m.excuse(in)
			}
			if in.Op.IsConstruct() {
				in.Body, in.Else = m.body(in.Body), m.body(in.Else)
			}
			m.Body = append(m.Body, in)
		}
	})
}

func (m *mooter) excuse(branch *ir.Instr) {
	arms := [2][]*ir.Instr{branch.Body, branch.Else}
	var moot ir.Value
	copies := m.Nested(func() {
		for i, arm := range arms {
			exit, other := arm[len(arm)-1], arms[1-i]
			if moot != 0 || len(other) > 1 || other[0].Target != branch || exit.Target != branch {
				continue
			}
			switch at := slices.IndexFunc(arm, isActive); {
			case at == len(arm)-1 && len(branch.Results) == 1 && m.F.Type(branch.Result()) == ir.Bool:
				if second := m.copy(exit.Args[0], arm); second != 0 {
					moot = m.Not(m.Op(ir.OpXor, second, other[0].Args[0]))
				}
			case len(branch.Results) == 0 && arm[at].Op == ir.OpIf && !slices.ContainsFunc(arm[at+1:len(arm)-1], isActive):
				moot = m.skips(arm[at], arm)
			}
		}
	})
	if moot != 0 {
		m.Body = append(m.Body, copies...)
		branch.Args[0] = m.AddResult(m.Emit(ir.OpTaint, m.check, branch.Args[0], moot), ir.Bool)
	}
}

// isActive reports whether in does more than compute a value or check one.
func isActive(in *ir.Instr) bool {
	return in.Op == ir.OpStore || in.Op == ir.OpReset || hasEffect(in)
}

// skips returns a copy of the Bool that holds where an If of an arm does nothing, or zero.
func (m *mooter) skips(inner *ir.Instr, arm []*ir.Instr) ir.Value {
	isEmpty := func(body []*ir.Instr) bool { return len(body) == 1 && body[0].Target == inner }
	switch cond := m.copy(inner.Args[0], arm); {
	case cond != 0 && isEmpty(inner.Body):
		return cond
	case cond != 0 && isEmpty(inner.Else):
		return m.Not(cond)
	}
	return 0
}

// copy computes before a branch what one of its arms does. It returns zero if that is long, or reads more than parameters.
func (m *mooter) copy(v ir.Value, arm []*ir.Instr) ir.Value {
	left := mostCopied
	var visit func(v ir.Value) ir.Value
	visit = func(v ir.Value) ir.Value {
		def := m.F.Def(v)
		if !slices.Contains(arm, def) {
			return v
		}
		if left--; left < 0 {
			return 0
		}
		args := slices.Clone(def.Args)
		for i := range args {
			if args[i] = visit(args[i]); args[i] == 0 {
				return 0
			}
		}
		if def.Op.IsArithmetic() {
			return m.Typed(def.Op, m.F.Type(v), args...)
		}
		if def.Op == ir.OpLoad && def.Access.Flags&ir.Invariant != 0 {
			if _, isParameter := constantAddress(m.F, def); isParameter {
				a := *def.Access
				a.Flags, m.Site = a.Flags|ir.Discardable, def.Site
				at := ir.Address{Region: args[ir.ArgRegion], Index: args[ir.ArgIndex], Offset: args[ir.ArgOffset]}
				return m.Load(a, at, len(def.Results))[slices.Index(def.Results, v)]
			}
		}
		return 0
	}
	return visit(v)
}
