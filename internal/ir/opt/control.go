package opt

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// This file is the part of simplify that shapes control flow. Afterwards:
//
//   - An If with an arm that never reaches its end is a guard: the other arm is
//     empty, and what it held follows the If.
//   - A Block has several exits, or its one exit is nested. One that only a few
//     guards leave becomes nested Ifs.
//   - An If with only a little arithmetic in it, or loads of parameters, is selects.
//   - No condition is a negation, or has a constant on its left.
//   - No result or parameter has only one source.
//
// None of these changes which lanes are active at any instruction that can tell.

const (
	// maxSpeculated is the most instructions that an If may hold and still become selects.
	maxSpeculated = 8
	// maxNestedGuards is the most guards of a Block that become nested Ifs, each of which costs a mask.
	maxNestedGuards = 3
)

// A frame is an open construct, with the terminators that have targeted it so far.
type frame struct {
	base           int   // of its body on the stack
	start          int32 // values born earlier are from outside
	exits, repeats []*ir.Instr
}

func (s *simplifier) terminator(in *ir.Instr) {
	fr := &s.frames[in.Target.Imm]
	if in.Op == ir.OpExit {
		fr.exits = append(fr.exits, in)
	} else {
		fr.repeats = append(fr.repeats, in)
	}
	s.push(in)
}

func (s *simplifier) construct(in *ir.Instr) {
	s.clock++
	depth := len(s.frames)
	in.Imm = uint64(depth)
	s.frames = slices.Grow(s.frames, 1)[:depth+1]
	fr := &s.frames[depth]
	*fr = frame{len(s.Body), s.clock, fr.exits[:0], fr.repeats[:0]}
	switch in.Op {
	case ir.OpIf:
		s.branch(in)
	case ir.OpBlock:
		s.run(in.Body)
		s.finishBlock(in)
	default:
		s.loop(in)
	}
	s.frames = s.frames[:depth]
}

func last(body []*ir.Instr) *ir.Instr { return body[len(body)-1] }

// reachesEnd reports whether a body of construct ends by leaving just it.
func reachesEnd(body []*ir.Instr, construct *ir.Instr) bool {
	return last(body).Op == ir.OpExit && last(body).Target == construct
}

// guard returns the arm of in that ends by going elsewhere, and the condition
// under which it runs, if in is an If whose other arm does nothing.
func guard(in *ir.Instr) (arm []*ir.Instr, when bool) {
	switch {
	case in.Op != ir.OpIf || len(in.Results) > 0:
	case len(in.Else) == 1 && reachesEnd(in.Else, in) && last(in.Body).Target != in:
		return in.Body, true
	case len(in.Body) == 1 && reachesEnd(in.Body, in) && last(in.Else).Target != in:
		return in.Else, false
	}
	return nil, false
}

func (s *simplifier) branch(in *ir.Instr) {
	if cond, ok := s.negated(in.Args[0]); ok {
		in.Args[0], in.Body, in.Else = cond, in.Else, in.Body
	}
	if def := s.F.Def(in.Args[0]); def.Op >= ir.OpULt && def.Op <= ir.OpSLe && s.F.Def(def.Args[0]).Op == ir.OpConst {
		in.Args[0], in.Body, in.Else = s.not(in.Args[0]), in.Else, in.Body
		s.frames[in.Imm].base = len(s.Body)
	}
	if c, ok := s.F.Constant(in.Args[0]); ok {
		if c == 0 {
			in.Body = in.Else
		}
		in.Op, in.Args, in.Else = ir.OpBlock, nil, nil
		s.run(in.Body)
		s.finishBlock(in)
		return
	}
	// The arm that may be spliced goes second, so that it is still on the stack.
	first, second := &in.Body, &in.Else
	if nearness(last(in.Body)) > nearness(last(in.Else)) {
		first, second = second, first
	}
	base := len(s.Body)
	s.run(*first)
	*first = s.close(base, *first)
	firstLeaves := len(s.frames[in.Imm].exits) == 0
	if firstLeaves && s.tryGuard(in, second) {
		return
	}
	s.run(*second)
	*second = s.close(base, *second)
	s.finishIf(in, &s.frames[in.Imm])
}

// nearness is greater for a terminator that goes less far.
func nearness(in *ir.Instr) uint64 {
	if in.Op == ir.OpRepeat {
		return 2*in.Target.Imm + 1
	}
	return 2 * in.Target.Imm
}

// tryGuard splices the arm of in that is left when the other never reaches its end.
func (s *simplifier) tryGuard(in *ir.Instr, arm *[]*ir.Instr) bool {
	if len(*arm) == 1 && reachesEnd(*arm, in) && len(in.Results) == 0 {
		return false
	}
	guard := s.detached(ir.OpIf, in.Args[0])
	guard.Site = in.Site
	rest, empty := *arm, []*ir.Instr{s.exit(guard)}
	*arm = empty
	guard.Body, guard.Else = in.Body, in.Else
	s.push(guard)
	// The arm may leave the If from deep inside, so the If lives on as a Block around it.
	in.Op, in.Args, in.Body, in.Else = ir.OpBlock, nil, rest, nil
	s.frames[in.Imm].base = len(s.Body)
	s.run(rest)
	s.finishBlock(in)
	return true
}

func (s *simplifier) finishIf(in *ir.Instr, fr *frame) {
	s.pruneResults(in, fr)
	if s.target == Checker || !s.speculable(in) {
		s.push(in)
		return
	}
	for _, arm := range [][]*ir.Instr{in.Body, in.Else} {
		s.run(arm[:len(arm)-1])
		s.visit(last(arm))
	}
	for i, v := range in.Results {
		args := [3]ir.Value{in.Args[0], last(in.Body).Args[i], last(in.Else).Args[i]}
		s.replace(v, s.evaluate(expr{ir.OpSelect, s.F.Type(v), args}, nil))
	}
}

// speculable reports whether running both arms of an If costs less than branching.
func (e *editor) speculable(in *ir.Instr) bool {
	if len(in.Body)+len(in.Else)-2 > maxSpeculated {
		return false
	}
	for _, arm := range [][]*ir.Instr{in.Body, in.Else} {
		if !reachesEnd(arm, in) || slices.ContainsFunc(arm[:len(arm)-1], e.costly) {
			return false
		}
	}
	return true
}

func (e *editor) costly(in *ir.Instr) bool {
	if in.Op == ir.OpLoad {
		return !e.isParameter(in)
	}
	return !in.Op.IsArithmetic() || isDivision(in.Op) || in.Op == ir.OpFDiv || in.Op == ir.OpSqrt
}

// isParameter reports whether a load is of a fixed place that never changes and
// is surely in bounds, as with the width in "x >= 0 && x < width".
func (e *editor) isParameter(load *ir.Instr) bool {
	a, region := load.Access, e.region(load)
	address, fixed := e.F.ConstantAddress(load)
	return fixed && region != nil && a.Flags&ir.Invariant != 0 && !a.Observed() &&
		address+uint64(a.Size)*uint64(len(load.Results)) <= knownSize(region)
}

func isDivision(op ir.Op) bool { return op >= ir.OpUDiv && op <= ir.OpSRem }

// finishBlock ends a Block whose body is on the stack.
func (s *simplifier) finishBlock(in *ir.Instr) {
	fr := &s.frames[in.Imm]
	end := last(s.Body)
	switch {
	case len(fr.exits) == 0:
		return
	case end == last(fr.exits) && s.nestGuards(fr):
		s.pop(len(s.Body) - 1)
		for i, v := range in.Results {
			s.replace(v, end.Args[i])
		}
		return
	}
	in.Body = s.close(fr.base, in.Body)
	s.pruneResults(in, fr)
	s.push(in)
}

// nestGuards tries to leave the Block of fr with only the exit at its end, by
// moving what follows each guard into the guard's empty arm.
func (s *simplifier) nestGuards(fr *frame) bool {
	early := fr.exits[:len(fr.exits)-1]
	if len(early) > maxNestedGuards {
		return false
	}
	var positions []int
	for at := len(s.Body) - 1; at >= fr.base && len(positions) < len(early); at-- {
		if arm, _ := guard(s.Body[at]); arm != nil && slices.Contains(early, last(arm)) && !rejoins(arm, s.Body[at]) {
			positions = append(positions, at)
		}
	}
	if len(positions) < len(early) {
		return false
	}
	for _, at := range positions {
		s.nestGuard(at)
	}
	return true
}

// rejoins reports whether something inside the arm of a guard exits it, and so goes on to what follows.
func rejoins(arm []*ir.Instr, guard *ir.Instr) bool {
	return contains(arm, func(in *ir.Instr) bool { return in.Target == guard })
}

func (s *simplifier) nestGuard(at int) {
	in, end := s.Body[at], last(s.Body)
	arm, when := guard(in)
	s.pop(len(s.Body) - 1)
	s.push(s.exit(in, end.Args...))
	rest := s.close(at+1, nil)
	s.pop(at)
	if last(arm).Target = in; when {
		in.Else = rest
	} else {
		in.Body = rest
	}
	for i, v := range end.Args {
		end.Args[i] = s.AddResult(in, s.F.Type(v))
	}
	// A value that both arms give is from outside them.
	s.finishIf(in, &frame{start: math.MaxInt32, exits: []*ir.Instr{last(arm), last(rest)}})
	s.visit(end)
	s.push(end)
}

// pruneResults removes the results to which every exit gives one value from outside.
func (s *simplifier) pruneResults(in *ir.Instr, fr *frame) {
	in.Results = prune(in.Results, fr.exits, func(i int) bool {
		v := s.F.Const(s.F.Type(in.Results[i]), 0)
		if len(fr.exits) > 0 {
			v = s.resolve(fr.exits[0].Args[i])
		}
		differs := func(exit *ir.Instr) bool { return s.resolve(exit.Args[i]) != v }
		if s.born.get(v) >= fr.start || slices.ContainsFunc(fr.exits, differs) {
			return false
		}
		s.replace(in.Results[i], v)
		return true
	})
}

// prune removes each of values that drop picks, and the matching argument of every edge.
func prune(values []ir.Value, edges []*ir.Instr, drop func(i int) bool) []ir.Value {
	kept := 0
	for i, v := range values {
		if drop(i) {
			continue
		}
		values[kept] = v
		for _, edge := range edges {
			edge.Args[kept] = edge.Args[i]
		}
		kept++
	}
	for _, edge := range edges {
		edge.Args = edge.Args[:kept]
	}
	return values[:kept]
}

func (s *simplifier) loop(in *ir.Instr) {
	s.define(in.Params)
	s.run(in.Body)
	fr := &s.frames[in.Imm]
	fr.repeats = append(fr.repeats, in)
	in.Params = prune(in.Params, fr.repeats, func(i int) bool {
		param, initial := in.Params[i], in.Args[i]
		changes := func(edge *ir.Instr) bool { v := s.resolve(edge.Args[i]); return v != param && v != s.resolve(initial) }
		if slices.ContainsFunc(fr.repeats, changes) {
			return false
		}
		s.replace(param, initial)
		s.stale = true
		return true
	})
	if len(fr.repeats) == 1 {
		in.Op = ir.OpBlock
		s.finishBlock(in)
		return
	}
	in.Body = s.close(fr.base, in.Body)
	s.pruneResults(in, fr)
	s.push(in)
}
