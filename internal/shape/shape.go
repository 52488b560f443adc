// Package shape finds which values are the same in all active lanes of a span:
// an aligned run of invocations that execute together.
//
// A value varies if an operand does, or if it leaves a construct whose lanes
// arrive by different exits or at different times. Such a construct is split.
//
//	loop (i = 0) {               // i is uniform: the lanes still looping agree on it
//		if i == LocalIndex { exit(i) }   // the result varies: the loop is split
//		repeat(i + 1)
//	}
package shape

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// Info is the result of the analysis.
type Info struct {
	f       *ir.Func
	span    uint32
	source  func(*ir.Instr) bool // whether an instruction's results vary whatever its operands
	varying []bool
	flows   map[*ir.Instr]*flow
	open    []*flow
}

// flow is what is known of a construct.
type flow struct {
	in       *ir.Instr
	split    bool
	deferred bool
	leaks    bool
	repeat   *ir.Instr // the first Repeat seen
	repeats  bool      // there is another, or that one is in an inner loop
	changed  bool
}

// Analyze studies f for spans of the given number of invocations, which is
// either a power of two or the whole workgroup.
func Analyze(f *ir.Func, span int) *Info {
	s := newInfo(f)
	s.Update(f.Body, span)
	return s
}

// dependence studies what depends on the results of the instructions that source
// picks, through data or control: that is what it calls varying.
func dependence(f *ir.Func, source func(*ir.Instr) bool) *Info {
	s := newInfo(f)
	s.source, s.span = source, 1
	s.visit(f.Body)
	return s
}

func newInfo(f *ir.Func) *Info {
	s := &Info{f: f, varying: make([]bool, f.NumValues()), flows: make(map[*ir.Instr]*flow)}
	s.source = s.variesItself
	return s
}

// Clone returns a copy that Update does not affect.
func (s *Info) Clone() *Info {
	c := &Info{f: s.f, span: s.span, varying: slices.Clone(s.varying), flows: maps.Clone(s.flows)}
	c.source = c.variesItself
	return c
}

// Update studies body again for another span. It must hold the targets of its
// terminators. Values defined elsewhere keep their shape.
func (s *Info) Update(body []*ir.Instr, span int) {
	s.span = uint32(span)
	ir.Walk(body, func(in *ir.Instr) {
		for _, v := range in.Results {
			s.varying[v] = false
		}
		for _, v := range in.Params {
			s.varying[v] = false
		}
		if in.Op.IsConstruct() {
			delete(s.flows, in)
		}
	})
	s.visit(body)
}

// Assume sets the shape of a value that the next Update uses but does not define.
func (s *Info) Assume(v ir.Value, uniform bool) { s.varying[v] = !uniform }

// Uniform reports whether v is the same in all active lanes of a span.
func (s *Info) Uniform(v ir.Value) bool {
	if def := s.f.Def(v); def.Op == ir.OpBuiltin {
		return s.UniformBuiltin(ir.Builtin(def.Imm))
	}
	return !s.varying[v]
}

// Split reports whether lanes that enter the construct together may reach its
// end separately. An If with a varying condition is split.
func (s *Info) Split(construct *ir.Instr) bool { return s.flows[construct].split }

// Deferred reports whether some lanes may repeat the loop while others are
// still in the iteration.
func (s *Info) Deferred(loop *ir.Instr) bool { return s.flows[loop].deferred }

// Leaks reports whether some lanes may jump past the construct's end while
// others reach it, so that fewer are active after it than before.
func (s *Info) Leaks(construct *ir.Instr) bool { return s.flows[construct].leaks }

// UniformBuiltin is Uniform for an input.
func (s *Info) UniformBuiltin(b ir.Builtin) bool {
	if b >= ir.GroupX || s.span == 1 {
		return true
	}
	if b == ir.LocalIndex {
		return false
	}
	run := uint32(1) // consecutive invocations that share the coordinate
	for axis := range b - ir.LocalX {
		run *= s.f.Size[axis]
	}
	return s.f.Size[b-ir.LocalX] == 1 || run%s.span == 0
}

func (s *Info) variesItself(in *ir.Instr) bool {
	if s.span == 1 {
		return false
	}
	wide := s.span > s.f.SubgroupSize
	switch in.Op {
	case ir.OpLoad:
		// Subgroups run at different times, so each may see something else.
		return in.Access.Space == ir.Private || wide && in.Access.Observed()
	case ir.OpAtomic, ir.OpScan, ir.OpScanExclusive, ir.OpGet:
		return true
	case ir.OpBallot, ir.OpShuffle:
		return wide
	case ir.OpReduce:
		return s.span > in.Reduction().Cluster
	}
	return false
}

func (s *Info) varies(in *ir.Instr) bool {
	args := in.Args
	switch {
	case s.source(in):
		return true
	case s.span == 1: // only dependence gets further, and there every operand counts
	case in.Op == ir.OpBallot || in.Op == ir.OpReduce || s.dropsLane(in):
		return false
	case in.Op == ir.OpShuffle:
		args = args[1:]
	}
	for _, v := range args {
		if !s.Uniform(v) {
			return true
		}
	}
	return false
}

// dropsLane reports whether in looks only at the bits of a local index that
// number the span, as the subgroup id does. In a whole workgroup those are constants.
func (s *Info) dropsLane(in *ir.Instr) bool {
	if len(in.Args) != 2 || int(s.span) >= s.f.Invocations() {
		return false
	}
	def := s.f.Def(in.Args[0])
	c, known := s.f.Constant(in.Args[1])
	if !known || def.Op != ir.OpBuiltin {
		return false
	}
	if b := ir.Builtin(def.Imm); b != ir.LocalIndex && (b != ir.LocalX || s.f.Size[0]%s.span != 0) {
		return false
	}
	switch in.Op {
	case ir.OpShr:
		return 1<<(c&31) >= s.span
	case ir.OpAnd, ir.OpULt, ir.OpUDiv:
		return uint32(c)%s.span == 0
	}
	return false
}

func (s *Info) visit(body []*ir.Instr) {
	for _, in := range body {
		switch {
		case in.Op.IsConstruct():
			s.construct(in)
		case in.Op.IsTerminator():
			s.terminator(in)
		case len(in.Results) > 0 && s.varies(in):
			for _, v := range in.Results {
				s.varying[v] = true
			}
		}
	}
}

// construct visits the bodies until what they assumed of the construct holds.
func (s *Info) construct(in *ir.Instr) {
	c := s.flows[in]
	if c == nil {
		c = &flow{in: in}
		s.flows[in] = c
	}
	if in.Op == ir.OpIf && !s.Uniform(in.Args[0]) {
		c.split = true
	}
	s.spread(in.Params, in.Args, false)
	s.open = append(s.open, c)
	for again := true; again; again = c.changed {
		c.changed = false
		s.visit(in.Body)
		s.visit(in.Else)
	}
	s.open = s.open[:len(s.open)-1]
	if c.split {
		s.spread(in.Results, nil, true)
	}
}

func (s *Info) terminator(in *ir.Instr) {
	depth := len(s.open) - 1
	partial := false // whether only some of the target's lanes may be here
	looped := false  // whether others may have been here before
	for ; s.open[depth].in != in.Target; depth-- {
		partial = partial || s.open[depth].split
		looped = looped || s.open[depth].in.Op == ir.OpLoop
	}
	target := s.open[depth]
	if partial && !target.split {
		target.split, target.changed = true, true
	}
	if target.split {
		for _, passed := range s.open[depth+1:] {
			passed.leaks = true
		}
	}
	if in.Op == ir.OpExit {
		s.spread(in.Target.Results, in.Args, false)
		return
	}
	if target.repeat == nil {
		target.repeat = in
	}
	target.repeats = target.repeats || target.repeat != in || looped
	target.deferred = target.deferred || partial
	if s.spread(in.Target.Params, in.Args, target.deferred && target.repeats) {
		target.changed = true
	}
}

// spread marks each of to as varying if all are or its source is, and reports whether any was not before.
func (s *Info) spread(to, from []ir.Value, all bool) (changed bool) {
	for i, v := range to {
		if !s.varying[v] && (all || !s.Uniform(from[i])) {
			s.varying[v], changed = true, true
		}
	}
	return changed
}
