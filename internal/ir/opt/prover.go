package opt

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// maxLookback bounds how far the prover follows definitions from one value, which keeps it linear.
const maxLookback = 4

// A prover walks a function once, working out a fact for each value from
// inputs, arithmetic, the conditions that lead to it and induction. A pass
// edits each instruction while the facts of that place hold.
//
// Engines compute in inactive lanes too. Facts about all lanes cannot use
// divergent conditions, nor anything that a mask stops an inactive lane from
// receiving: loaded values, results of constructs, and varying loop parameters.
type prover struct {
	*editor
	allLanes bool
	// edit may build before in and change it. It returns a value to stand for
	// in's result, if any, and whether in stays.
	edit func(in *ir.Instr) (v ir.Value, keep bool)

	facts      table[fact]
	undo       []valueFact
	uniform    table[bool]               // the same in every lane, whether or not it is active
	reached    table[bool]               // results that some exit has supplied
	pastGuards map[*ir.Instr][]valueFact // what holds of a loop's parameters after the last of its guards
}

type valueFact struct {
	v ir.Value
	fact
}

// prove walks the function with the given edit.
func (p *prover) prove(allLanes bool, edit func(*ir.Instr) (ir.Value, bool)) {
	p.allLanes, p.edit = allLanes, edit
	p.facts.reset(p.F)
	p.uniform.reset(p.F)
	p.reached.reset(p.F)
	p.pastGuards = make(map[*ir.Instr][]valueFact)
	countRepeats(p.F.Body)
	p.F.Body = p.body(p.F.Body, 0)
}

// fact returns what holds of v here. If v is a sum, a guard may have narrowed a term since.
func (p *prover) fact(v ir.Value) fact {
	f := p.recorded(v)
	if x, y, ok := p.operands(v, ir.OpAdd); ok && p.F.Type(v) == ir.B32 {
		return f.meet(p.recorded(x).plus(p.recorded(y)))
	}
	return f
}

func (p *prover) recorded(v ir.Value) fact {
	if f := p.facts.get(v); f != (fact{}) {
		return f
	}
	return leafFact(p.F, p.F.Def(v))
}

// narrow adds a fact about v, until the present body ends.
func (p *prover) narrow(v ir.Value, f fact) {
	if p.F.Type(v) != ir.B64 {
		p.undo = append(p.undo, valueFact{v, p.facts.get(v)})
		p.facts.set(v, p.fact(v).meet(f))
	}
}

func (p *prover) forget(mark int) {
	for _, earlier := range slices.Backward(p.undo[mark:]) {
		p.facts[earlier.v] = earlier.fact
	}
	p.undo = p.undo[:mark]
}

// body edits a body, and then forgets what was assumed since mark.
func (p *prover) body(body []*ir.Instr, mark int) []*ir.Instr {
	base := len(p.Body)
	for _, in := range body {
		p.visit(in)
		p.learn(in)
		v, keep := p.edit(in)
		if v != 0 {
			p.narrow(v, p.fact(in.Result()))
			p.replace(in.Result(), v)
		}
		if keep {
			p.Body = append(p.Body, in)
		}
		if in.Op.IsConstruct() {
			p.construct(in)
		}
	}
	p.forget(mark)
	return p.cut(base, body)
}

// learn records what in says about the values that it defines or supplies.
func (p *prover) learn(in *ir.Instr) {
	switch {
	case in.Op.IsArithmetic():
		var args [3]fact
		for i, v := range in.Args {
			args[i] = p.fact(v)
		}
		p.facts.set(in.Result(), infer(p.F, in, &args))
		p.uniform.set(in.Result(), p.allLanes && p.isUniform(in.Result(), 1))
	case in.Op == ir.OpTaint:
		p.facts.set(in.Result(), p.fact(in.Args[0]))
	case p.allLanes:
	case in.Op == ir.OpLoad && in.Access.Size < 4:
		for _, v := range in.Results {
			p.facts.set(v, fact{}.with(^lowBits(8*int(in.Access.Size))))
		}
	case in.Op == ir.OpBallot:
		for i, v := range in.Results {
			p.facts.set(v, fact{}.with(^lowBits(max(int(p.F.SubgroupSize)-32*i, 0))))
		}
	case in.Op == ir.OpExit:
		for i, v := range in.Target.Results {
			f := p.fact(in.Args[i])
			if p.reached.get(v) {
				f = f.join(p.facts.get(v))
			}
			p.facts.set(v, f)
			p.reached.set(v, true)
		}
	}
}

func (p *prover) isUniform(v ir.Value, depth int) bool {
	switch def := p.F.Def(v); {
	case p.uniform.get(v), def.Op == ir.OpConst:
		return true
	case def.Op == ir.OpBuiltin:
		return ir.Builtin(def.Imm) >= ir.GroupX
	case def.Op.IsArithmetic() && depth > 0:
		return !slices.ContainsFunc(def.Args, func(arg ir.Value) bool { return !p.isUniform(arg, depth-1) })
	}
	return false
}

func (p *prover) construct(in *ir.Instr) {
	mark := len(p.undo)
	if in.Op != ir.OpIf {
		if in.Op == ir.OpLoop && backEdge(in) != nil {
			p.induce(in)
		}
		in.Body = p.body(in.Body, mark)
		return
	}
	p.branch(in.Args[0], true)
	in.Body = p.body(in.Body, mark)
	p.branch(in.Args[0], false)
	in.Else = p.body(in.Else, mark)
	if when, ok := escapes(in); ok {
		p.branch(in.Args[0], !when)
	}
	for _, past := range p.pastGuards[in] {
		p.narrow(past.v, past.fact)
	}
}

// escapes returns the condition under which a guard never reaches its end.
func escapes(in *ir.Instr) (when, ok bool) {
	arm, when := guard(in)
	// Constructs in the arm could exit the guard, and searching them all would not be linear.
	budget := 64
	return when, arm != nil && !contains(arm, func(inner *ir.Instr) bool {
		budget--
		return budget < 0 || inner.Target == in
	})
}

// branch assumes that control went the way of cond being truth.
func (p *prover) branch(cond ir.Value, truth bool) {
	if !p.allLanes || p.isUniform(cond, maxLookback) {
		p.assume(cond, truth, maxLookback)
	}
}

func (p *prover) assume(cond ir.Value, truth bool, depth int) {
	cond = p.resolve(cond)
	p.narrow(cond, p.fact(p.Bool(truth)))
	def := p.F.Def(cond)
	switch op := def.Op; {
	case depth == 0:
	case op == ir.OpAnd && truth, op == ir.OpOr && !truth:
		p.assume(def.Args[0], truth, depth-1)
		p.assume(def.Args[1], truth, depth-1)
	case op == ir.OpXor && p.is(def.Args[1], 1):
		p.assume(def.Args[0], !truth, depth-1)
	case op < ir.OpEq || op > ir.OpSLe:
	case truth:
		p.assumeOrder(op, p.resolve(def.Args[0]), p.resolve(def.Args[1]))
	default:
		p.assumeOrder(complement(op), p.resolve(def.Args[1]), p.resolve(def.Args[0]))
	}
}

func (p *prover) assumeOrder(op ir.Op, a, b ir.Value) {
	left, right := p.fact(b), p.fact(a)
	switch v := viewOf(op); op {
	case ir.OpEq:
	case ir.OpNe:
		left, right = otherThan(left), otherThan(right)
	default:
		_, hi := left.bounds(v)
		lo, _ := right.bounds(v)
		if op == ir.OpULt || op == ir.OpSLt {
			lo, hi = lo+1, hi-1
		}
		left, right = between(v.min(), hi), between(lo, v.max())
	}
	p.constrain(a, left)
	p.constrain(b, right)
}

func otherThan(f fact) fact {
	if c, ok := f.constant(); ok {
		return fact{start: c + 1, excluded: 1}
	}
	return fact{}
}

// constrain narrows v, and x too if v is x plus a constant.
func (p *prover) constrain(v ir.Value, f fact) {
	p.narrow(v, f)
	if x, c, ok := p.split(v, ir.OpAdd); ok {
		p.narrow(p.resolve(x), f.plus(exactly(-uint32(c))))
	}
}

// induce bounds the parameters of a loop that move one way, by its guards, and then the others by the number of trips.
func (p *prover) induce(loop *ir.Instr) {
	var guards []*ir.Instr
	for _, in := range loop.Body {
		if _, ok := escapes(in); ok && len(guards) < maxLookback {
			guards = append(guards, in)
		}
	}
	// The most trips that can have come before one that starts, and before one that passes the guards.
	started, passed := int64(math.MaxUint32), int64(math.MaxUint32)
	var steady []int // the parameters that move by a step
	for i, param := range loop.Params {
		next, initial := backEdge(loop).Args[i], p.fact(loop.Args[i])
		step, ok := p.step(param, next)
		if p.allLanes && ok {
			p.uniform.set(param, true)
			ok = p.isUniform(loop.Args[i], 0) && p.isUniform(next, maxLookback)
			p.uniform.set(param, ok)
		}
		if !ok {
			continue
		}
		if op := p.F.Def(next).Op; op == ir.OpShr || op == ir.OpUDiv {
			_, hi := initial.bounds(unsigned)
			p.facts.set(param, between(0, hi))
			continue
		}
		mark := len(p.undo)
		for _, g := range guards {
			_, when := guard(g)
			p.branch(g.Args[0], !when)
		}
		before, after := p.fact(param), p.fact(next)
		p.forget(mark)
		f := monotonic(unsigned, initial, step, before, after).meet(monotonic(signed, initial, step, before, after))
		p.facts.set(param, f.with(lowBits(min(initial.alignment(), step.alignment()))))
		if least, most := step.nearZero(); f != (fact{}) && (least > 0 || most < 0) {
			started = min(started, f.span()/max(least, -most))
			passed = min(passed, f.meet(before).span()/max(least, -most), started)
		}
		steady = append(steady, i)
	}
	for _, i := range steady {
		param := loop.Params[i]
		step, _ := p.step(param, backEdge(loop).Args[i])
		after := func(trips int64) fact { return p.fact(loop.Args[i]).plus(step.times(between(0, trips))) }
		p.facts.set(param, p.facts.get(param).meet(after(started)))
		if len(guards) > 0 {
			p.pastGuards[last(guards)] = append(p.pastGuards[last(guards)], valueFact{param, after(passed)})
		}
	}
}

// step reports whether next is param divided, or changed by a step, and what is known of that.
func (p *prover) step(param, next ir.Value) (fact, bool) {
	switch def := p.F.Def(next); {
	case p.F.Type(param) != ir.B32:
	case def.Op == ir.OpAdd && def.Args[1] == param:
		return p.fact(def.Args[0]), true
	case def.Op == ir.OpSub && def.Args[0] == param:
		return p.fact(def.Args[1]).negated(), true
	case def.Op == ir.OpAdd, def.Op == ir.OpShr, def.Op == ir.OpUDiv:
		return p.fact(def.Args[1]), def.Args[0] == param
	}
	return fact{}, false
}

// monotonic bounds an induction variable that cannot wrap in view v, given what
// holds of it before and after each step that is followed by another trip.
func monotonic(v view, initial, step, before, after fact) fact {
	lo, hi := initial.bounds(v)
	stepLo, stepHi := step.bounds(signed)
	beforeLo, beforeHi := before.bounds(v)
	afterLo, afterHi := after.bounds(v)
	if top := max(hi, min(afterHi, beforeHi+stepHi)); stepLo >= 0 && min(top, beforeHi)+stepHi <= v.max() {
		return between(lo, top)
	}
	if bottom := min(lo, max(afterLo, beforeLo+stepLo)); stepHi <= 0 && max(bottom, beforeLo)+stepLo >= v.min() {
		return between(bottom, hi)
	}
	return fact{}
}
