// Package uniformity finds which values are the same in all active lanes of a span:
// an aligned run of invocations that execute together.
//
// A value varies if an operand does, or if it leaves a construct whose lanes
// arrive by different exits or at different times. Such a construct is split.
//
//	loop (i = 0) {               // i is uniform: the lanes still looping agree on it
//		if i == LocalIndex { exit(i) }   // the result varies: the loop is split
//		repeat(i + 1)
//	}
package uniformity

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
	solver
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
	s.solve(f.Body)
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
	s.solve(body)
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
func (s *Info) Leaks(construct *ir.Instr) bool {
	return slices.ContainsFunc(s.flows[construct].ways, func(w *way) bool { return w.target.split })
}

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
	case ir.OpAtomic, ir.OpScan, ir.OpScanExclusive, ir.OpTranspose, ir.OpMatMul, ir.OpGet:
		return true
	case ir.OpBallot, ir.OpShuffle:
		return wide
	case ir.OpReduce:
		return s.span > in.Reduction().Cluster
	}
	return false
}

// operands returns those of in that make its results vary if they do.
func (s *Info) operands(in *ir.Instr) []ir.Value {
	switch {
	case s.span == 1: // only dependence has anything vary, and there every operand counts
	case in.Op == ir.OpBallot || in.Op == ir.OpReduce || s.dropsLane(in):
		return nil
	case in.Op == ir.OpShuffle:
		return in.Args[1:]
	}
	return in.Args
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
