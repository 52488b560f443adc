package opt

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// The most instructions that one loop may unroll to, loops inside it included.
const (
	unrollBudget = 512
	// A loop with no address or lane to make constant gains only its counter.
	arithmeticBudget = 96
	// Unrolling a loop that indexes a local array or a table lets scalarize and simplify remove the accesses.
	arrayBudget = 2048
	// With constant strides, the stages of reductions, scans and sorting networks become plain vector code.
	// A loop that also goes through a buffer is one over tiles, and gains nothing.
	barrierBudget = 3072
)

const (
	// growthAllowance is how much unrolling may add to a function beyond doubling it.
	growthAllowance = 12288
	maxTrips        = 64
	// maxStreamTrips is for a loop that waits on a buffer, or permutes records, beside which its counter costs nothing.
	// It admits a 3×3 window, whose coordinates become constants.
	maxStreamTrips = 9
	// maxSlice bounds the depth of the expressions that decide a trip count.
	maxSlice = 6
)

// unroll replaces each small loop whose trip count is known by copies of its
// body, inner loops first, and again where copying makes an inner loop's bounds
// constant. It assumes the guards that simplify makes. The count comes from
// running a guard's condition on facts, so the start may vary by lane; a guard
// stays in the trips where only some lanes pass it.
//
//	loop L1 v1 = local.index {          block L1 {
//	  v2:bool = ult v1, 100               store 1, local.index, ...
//	  if L2 v2 {} else { exit L1 }  =>    v4 = add local.index, 64
//	  store 1, v1, ...                    v5:bool = ult v4, 100
//	  v3 = add v1, 64                     if L2 v5 {} else { exit L1 }
//	  repeat L1 v3                        store 1, v4, ...
//	}                                   }
func unroll(e *editor) {
	u := unroller{editor: e, fuel: e.F.NumValues() + growthAllowance, targets: map[*ir.Instr]*ir.Instr{}}
	countRepeats(e.F.Body)
	e.rewrite(func(in *ir.Instr) bool {
		if in.Op == ir.OpLoop {
			u.consider(in)
		}
		return true
	})
}

type unroller struct {
	*editor
	fuel    int // instructions that may still be added
	copies  table[ir.Value]
	targets map[*ir.Instr]*ir.Instr
	// oversize is the last loop that no budget could hold. Nor can any hold a loop around it.
	oversize *ir.Instr
}

// A plan says how a loop runs: its guard is passed once for each of trips, and then taken.
type plan struct {
	guard *ir.Instr
	trips []bool // whether every lane passes
}

func (u *unroller) consider(loop *ir.Instr) {
	if backEdge(loop) == nil {
		return
	}
	size, budget, trips := u.measure(loop)
	if size > barrierBudget {
		u.oversize = loop
		return
	}
	limit, tried := min(trips, max(1, budget/size), u.fuel/size), 0
	for _, in := range loop.Body {
		if _, ok := escapes(in); !ok {
			continue
		}
		if p, ok := u.simulate(loop, in, limit); ok {
			// Loops inside the copies share what is left of the budget.
			spare := max(0, min(budget, u.fuel)-size*len(p.trips))
			outer := u.fuel - size*len(p.trips)
			u.fuel = spare
			u.expand(loop, p)
			u.fuel = outer - (spare - u.fuel)
			return
		}
		if tried++; tried == maxLookback {
			return
		}
	}
}

// measure returns the size of a loop's body, counting only until no budget could hold it, its budget and its most trips.
func (u *unroller) measure(loop *ir.Instr) (size, budget, trips int) {
	budget = unrollBudget
	var barrier, streams, records, indexes bool
	contains(loop.Body, func(in *ir.Instr) bool {
		switch {
		case in == u.oversize:
			size = barrierBudget
		case in.Op == ir.OpBarrier:
			barrier = true
		case in.Op.IsAccess():
			_, constant := u.F.ConstantAddress(in)
			if r := u.region(in); !constant && r != nil && (r.Space == ir.Private || r.Data != nil) && u.target != Checker {
				budget = arrayBudget
			}
			records = records || in.Elements() > 1
			streams = streams || in.Access.Space == ir.Buffer && in.Access.Flags&ir.Invariant == 0
		}
		indexes = indexes || in.Op.IsAccess() || in.Op.IsSubgroup()
		size++
		return size > barrierBudget
	})
	if barrier && !streams {
		budget = barrierBudget
	} else if !indexes {
		budget = arithmeticBudget
	}
	if (streams || records) && budget == unrollBudget {
		return size, budget, maxStreamTrips
	}
	return size, budget, maxTrips
}

// simulate runs the parameters that a guard depends on, for up to limit trips.
func (u *unroller) simulate(loop, g *ir.Instr, limit int) (plan, bool) {
	s := simulation{editor: u.editor, loop: loop}
	s.track(g.Args[0], maxSlice)
	next := make([]fact, len(s.params))
	for i, param := range s.params {
		next[i] = s.evaluate(loop.Args[slices.Index(loop.Params, param)], maxSlice)
	}
	p, partial := plan{guard: g}, 0
	_, when := guard(g)
	for len(p.trips) <= limit && partial <= maxNestedGuards {
		s.state = append(s.state[:0], next...)
		c, known := s.evaluate(g.Args[0], maxSlice).constant()
		if known && (c != 0) == when {
			return p, true
		}
		if p.trips = append(p.trips, known); !known {
			partial++
		}
		for i, v := range s.steps {
			next[i] = s.evaluate(v, maxSlice)
		}
	}
	return plan{}, false
}

type simulation struct {
	*editor
	loop          *ir.Instr
	params, steps []ir.Value // the parameters that matter, and what each becomes
	state         []fact
}

func (s *simulation) track(v ir.Value, depth int) {
	switch def := s.F.Def(v); {
	case def == s.loop && !slices.Contains(s.params, v) && len(s.params) < maxLookback:
		step := backEdge(def).Args[slices.Index(def.Params, v)]
		s.params, s.steps = append(s.params, v), append(s.steps, step)
		s.track(step, maxSlice)
	case def.Op.IsArithmetic() && depth > 0:
		for _, arg := range def.Args {
			s.track(arg, depth-1)
		}
	}
}

func (s *simulation) evaluate(v ir.Value, depth int) fact {
	def := s.F.Def(v)
	if i := slices.Index(s.params, v); i >= 0 {
		return s.state[i]
	}
	if !def.Op.IsArithmetic() || depth == 0 {
		return leafFact(s.F, def)
	}
	var args [3]fact
	for i, arg := range def.Args {
		// For the checker, a guard that an unset value might reach must stay.
		if args[i] = s.evaluate(arg, depth-1); args[i] == (fact{}) && s.target == Checker {
			return fact{}
		}
	}
	return infer(s.F, def, &args)
}

// expand turns loop into a Block.
func (u *unroller) expand(loop *ir.Instr, p plan) {
	at := slices.Index(loop.Body, p.guard)
	head, tail := loop.Body[:at], loop.Body[at+1:len(loop.Body)-1]
	args, base := slices.Clone(loop.Args), len(u.Body)
	for trip := 0; ; trip++ {
		for i, param := range loop.Params {
			u.copies.set(param, args[i])
		}
		u.clone(head)
		if trip == len(p.trips) {
			break
		}
		if !p.trips[trip] {
			u.clone(loop.Body[at : at+1])
		}
		u.clone(tail)
		args = u.copiesOf(args[:0], last(loop.Body).Args)
	}
	arm, _ := guard(p.guard)
	u.clone(arm)
	loop.Op, loop.Args, loop.Params, loop.Body = ir.OpBlock, nil, nil, u.cut(base, nil)
	u.changed = true
}

func (u *unroller) copiesOf(buffer, values []ir.Value) []ir.Value {
	for _, v := range values {
		buffer = append(buffer, cmp.Or(u.copies.get(v), v))
	}
	return buffer
}

// clone builds a copy of body, folding constants so that inner loops can see their bounds.
func (u *unroller) clone(body []*ir.Instr) {
	var buffer [8]ir.Value
	for _, in := range body {
		u.Site = in.Site
		args := u.copiesOf(buffer[:0], in.Args)
		if in.Op.IsArithmetic() {
			u.copies.set(in.Result(), u.Typed(in.Op, u.F.Type(in.Result()), args...))
			continue
		}
		twin := u.Emit(in.Op, in.Imm, args...)
		twin.Access = in.Access
		for _, v := range in.Results {
			u.copies.set(v, u.AddResult(twin, u.F.Type(v)))
		}
		if in.Op.IsTerminator() {
			twin.Target = cmp.Or(u.targets[in.Target], in.Target)
		}
		if in.Op.IsConstruct() {
			u.cloneBodies(in, twin)
		}
	}
}

func (u *unroller) cloneBodies(in, twin *ir.Instr) {
	for _, v := range in.Params {
		twin.Params = append(twin.Params, u.F.NewValue(u.F.Type(v), twin))
		u.copies.set(v, twin.Params[len(twin.Params)-1])
	}
	u.targets[in] = twin
	base := len(u.Body)
	u.clone(in.Body)
	twin.Body = u.cut(base, nil)
	u.clone(in.Else)
	twin.Else = u.cut(base, nil)
	if in.Op == ir.OpLoop {
		u.consider(twin)
	}
}
