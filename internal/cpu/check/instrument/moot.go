package instrument

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// Idle lanes are often turned away by a second test, after one on unset data:
//
//	if v > 0 && i < n { store }        if v > 0 { if i < n { store } }
//
// Where such tests keep a lane from all that either arm does, the first branch is moot.
// A test need not have run to show that, if it is arithmetic on what is known before the
// branch. So a copy of it is made there, and an OpTaint of the kind ir.Moot takes the poison
// from the condition. The branch still chooses its results, so they get that poison instead.
// Code that follows no poison has no use for the copy.

// These bound the instructions of one copy, and those that are looked through for second tests.
const mostCopied, mostSeen = 16, 256

// ExcuseMootBranches rewrites f so.
func ExcuseMootBranches(f *ir.Func) {
	m := mooter{Builder: ir.NewBuilder(f), poisonable: Poisonable(f, func(in *ir.Instr) bool { return MakesPoison(in) || in.Op.IsAccess() })}
	m.check, m.plain = f.AddCheck(ir.Check{Kind: ir.Moot}), f.AddCheck(ir.Check{Kind: diag.Uninitialized})
	f.Body = m.body(f.Body)
}

type mooter struct {
	*ir.Builder
	poisonable   map[ir.Value]bool
	check, plain uint64             // of an OpTaint that takes poison away, and of one that passes it on
	inside       map[*ir.Instr]bool // the arms of the present branch, as far as they have been seen
}

func (m *mooter) body(body []*ir.Instr) []*ir.Instr {
	return m.Nested(func() {
		for _, in := range body {
			var decided ir.Value
			if m.Site = in.Site; in.Op == ir.OpIf && m.poisonable[in.Args[0]] {
				decided = m.excuse(in)
			}
			if in.Op.IsConstruct() {
				in.Body, in.Else = m.body(in.Body), m.body(in.Else)
			}
			if m.Body, m.Site = append(m.Body, in), in.Site; decided != 0 {
				m.taintResults(in, decided)
			}
		}
	})
}

// excuse returns the condition that the branch had, if its results now need the poison of that.
func (m *mooter) excuse(branch *ir.Instr) (decided ir.Value) {
	var moot ir.Value
	m.inside = make(map[*ir.Instr]bool)
	copies := m.Nested(func() {
		if len(branch.Results) == 1 && m.F.Type(branch.Result()) == ir.Bool {
			if a, b := m.result(branch, branch.Body), m.result(branch, branch.Else); a != 0 && b != 0 {
				moot = m.Not(m.Op(ir.OpXor, a, b))
				return
			}
		}
		moot = m.both(m.skips(branch, branch.Body), m.skips(branch, branch.Else))
		switch {
		case len(branch.Results) == 0:
		case m.sawEffect():
			decided = branch.Args[0]
		default:
			moot = 0
		}
	})
	if moot == 0 {
		return 0
	}
	m.Body = append(m.Body, copies...)
	branch.Args[0] = m.AddResult(m.Emit(ir.OpTaint, m.check, branch.Args[0], moot), ir.Bool)
	return decided
}

// sawEffect reports whether the arms, as far as they have been seen, have one. Choices deals with those that have none.
func (m *mooter) sawEffect() bool {
	for in := range m.inside {
		if in.Op != ir.OpIf && !in.Op.IsTerminator() && hasEffect(in) {
			return true
		}
	}
	return false
}

// taintResults gives the results of a branch the poison of cond.
func (m *mooter) taintResults(branch *ir.Instr, cond ir.Value) {
	never := m.Op(ir.OpXor, cond, cond) // which is false, and as unset as cond
	for i, v := range branch.Results {
		branch.Results[i] = m.F.NewValue(m.F.Type(v), branch)
		taint := m.Emit(ir.OpTaint, m.plain, branch.Results[i], never)
		taint.Results = m.Values(v)
		m.F.SetDef(v, taint)
	}
}

// isActive reports whether in does more than compute a value or check one.
func isActive(in *ir.Instr) bool {
	return in.Op == ir.OpStore || in.Op == ir.OpReset || hasEffect(in)
}

// enter returns what comes before the exit of an arm, and reports whether that leaves no more than its If.
func (m *mooter) enter(branch *ir.Instr, arm []*ir.Instr) ([]*ir.Instr, bool) {
	for _, in := range arm {
		m.inside[in] = true
	}
	return arm[:len(arm)-1], arm[len(arm)-1].Target == branch
}

// result returns a copy of the result of an arm that does nothing else, or zero.
func (m *mooter) result(branch *ir.Instr, arm []*ir.Instr) ir.Value {
	if body, stays := m.enter(branch, arm); stays && !slices.ContainsFunc(body, isActive) {
		return m.copy(arm[len(body)].Args[0])
	}
	return 0
}

// skips returns a Bool that holds where an arm does nothing, or zero if that is not known anywhere.
func (m *mooter) skips(branch *ir.Instr, arm []*ir.Instr) ir.Value {
	body, stays := m.enter(branch, arm)
	if !stays {
		return 0
	}
	all := m.Bool(true)
	for _, in := range body {
		if !isActive(in) {
			continue
		}
		if in.Op != ir.OpIf || all == 0 || len(m.inside) > mostSeen {
			return 0
		}
		then, otherwise := m.skips(in, in.Body), m.skips(in, in.Else)
		skips := m.both(then, otherwise) // which stands even if the condition is unset too
		if cond := m.copy(in.Args[0]); cond != 0 {
			skips = m.either(skips, m.either(m.both(cond, then), m.both(m.Not(cond), otherwise)))
		}
		all = m.both(all, skips)
	}
	return all
}

// both and either take zero for false.
func (m *mooter) both(a, b ir.Value) ir.Value {
	if a == 0 || b == 0 {
		return 0
	}
	return m.Op(ir.OpAnd, a, b)
}

func (m *mooter) either(a, b ir.Value) ir.Value {
	if a == 0 || b == 0 {
		return cmp.Or(a, b)
	}
	return m.Op(ir.OpOr, a, b)
}

// copy computes before a branch what one of its arms does. It returns zero if that is long, or reads more than parameters.
func (m *mooter) copy(v ir.Value) ir.Value {
	left := mostCopied
	var visit func(v ir.Value) ir.Value
	visit = func(v ir.Value) ir.Value {
		def := m.F.Def(v)
		if !m.inside[def] {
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
