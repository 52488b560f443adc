package opt

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// simplify folds constants, applies identities (algebra.go), computes equal
// values once, and flattens control flow (control.go). It assumes SSA, and
// leaves dead code behind.
//
//	v1 = mul 4, local.x            v1 = shl local.index, 2
//	v2 = sub v1, 1           =>    v2 = add v1, -1
//	v3 = add v2, 3                 v3 = add v1, 2
//	v4 = mul local.x, 4            (v4 is v1)
//
// Every rewrite holds for all operands, and so in inactive lanes too.
func simplify(e *editor) {
	if e.simplifier == nil {
		e.simplifier = &simplifier{editor: e, born: newTable[int32](e.F), links: make([]link, 0, e.F.NumValues())}
		e.replaceBuiltins()
	}
	s := e.simplifier
	if size := 1 << bits.Len(uint(e.F.NumValues())); size > len(s.buckets) {
		s.buckets = make([]int32, size)
	}
	s.stale = false
	s.run(e.F.Body)
	e.F.Body = s.close(0, e.F.Body)
	if s.stale {
		e.rewrite(func(*ir.Instr) bool { return true })
	}
	e.changed = s.stale
}

type simplifier struct {
	*editor

	// The arithmetic on the editor's stack is chained by hash, newest first, so
	// whatever a search finds is in scope. Positions count from 1.
	buckets []int32
	links   []link

	clock  int32
	born   table[int32] // the clock at each value's definition; zero for leaves
	frames []frame
	stale  bool // a value was replaced after its uses were visited
}

// A link has the whole hash, to spare a search the instructions that merely share a bucket.
type link struct {
	hash uint32
	next int32 // or unchained
}

const unchained = -1

func (s *simplifier) bucket(hash uint32) *int32 {
	return &s.buckets[uint64(hash)*uint64(len(s.buckets))>>32]
}

// replaceBuiltins applies what the workgroup size says about local ids, and the number of workgroups about theirs.
func (e *editor) replaceBuiltins() {
	for axis, count := range e.F.Groups {
		if count > 0 {
			e.replace(e.F.Builtin(ir.GroupsX+ir.Builtin(axis)), e.U32(count))
		}
		if count == 1 {
			e.replace(e.F.Builtin(ir.GroupX+ir.Builtin(axis)), e.U32(0))
		}
	}
	for axis, size := range e.F.Size {
		id := ir.LocalX + ir.Builtin(axis)
		switch int(size) {
		case 1:
			e.replace(e.F.Builtin(id), e.U32(0))
		case e.F.Invocations():
			e.replace(e.F.Builtin(id), e.F.Builtin(ir.LocalIndex))
		}
	}
	if e.F.Invocations() == 1 {
		e.replace(e.F.Builtin(ir.LocalIndex), e.U32(0))
	}
}

// run simplifies a body onto the stack, up to the first terminator that it ends up with.
func (s *simplifier) run(body []*ir.Instr) {
	base := len(s.Body)
	for _, in := range body {
		s.visit(in)
		s.instruction(in)
		if len(s.Body) > base && s.Terminated() {
			return
		}
	}
}

func (s *simplifier) instruction(in *ir.Instr) {
	if s.target != Checker {
		s.dropUndefs(in)
	}
	switch op := in.Op; {
	case op.IsArithmetic():
		x := expr{op: op, t: s.F.Type(in.Result())}
		copy(x.args[:], in.Args)
		if v := s.evaluate(x, in); v != in.Result() {
			s.replace(in.Result(), v)
		}
	case op.IsConstruct():
		s.construct(in)
	case op.IsTerminator():
		s.terminator(in)
	case op == ir.OpTaint && (s.target != Checker || s.is(in.Args[1], 0)):
		s.replace(in.Result(), in.Args[0])
	case op == ir.OpCheck && s.is(in.Args[0], 0):
	case op == ir.OpMatMul:
		s.absorbTransposes(in)
		s.push(in)
	case op == ir.OpLoad && s.foldTableLoad(in):
	case op == ir.OpLoad && len(s.known) > 0:
		s.foldParameters(in)
		s.push(in)
	default:
		s.push(in)
	}
}

func (e *editor) dropUndefs(in *ir.Instr) {
	for i, v := range in.Args {
		if e.F.Def(v).Op == ir.OpUndef {
			in.Args[i] = e.F.Const(e.F.Type(v), 0)
		}
	}
}

// foldTableLoad replaces a load from a constant address in a table of constants.
func (s *simplifier) foldTableLoad(in *ir.Instr) bool {
	region := s.region(in)
	address, ok := s.F.ConstantAddress(in)
	size := uint64(in.Access.Size)
	if !ok || region == nil || address+size*uint64(len(in.Results)) > uint64(len(region.Data)) || s.target == Checker {
		return false
	}
	for _, v := range in.Results {
		var element uint64
		for i, b := range region.Data[address : address+size] {
			element |= uint64(b) << (8 * i)
		}
		s.replace(v, s.F.Const(s.F.Type(v), element))
		address += size
	}
	return true
}

// An expr is an arithmetic operation with its result type.
type expr struct {
	op   ir.Op
	t    ir.Type
	args [3]ir.Value
}

// evaluate returns a value for x. If it needs a new one, and original is not nil, original becomes x.
func (s *simplifier) evaluate(x expr, original *ir.Instr) ir.Value {
	for {
		before := x
		if v := s.reduce(&x); v != 0 {
			return v
		}
		if x == before {
			break
		}
	}
	args := x.args[:x.op.Arity()]
	hash := uint32(x.op)
	for _, v := range args {
		hash = (hash + uint32(v)) * 0x9e3779b1
	}
	bucket := s.bucket(hash)
	for at := *bucket; at != 0; at = s.links[at-1].next {
		if s.links[at-1].hash != hash {
			continue
		}
		if old := s.Body[at-1]; old.Op == x.op && slices.Equal(old.Args, args) && s.F.Type(old.Result()) == x.t {
			return old.Result()
		}
	}
	in := original
	if in == nil {
		in = s.detached(x.op, args...)
		s.AddResult(in, x.t)
	} else {
		in.Op, in.Args = x.op, append(in.Args[:0], args...)
	}
	s.push(in)
	s.links[len(s.links)-1] = link{hash, *bucket}
	*bucket = int32(len(s.Body))
	return in.Result()
}

// build returns a simplified value for a binary operation whose result has the type of a.
func (s *simplifier) build(op ir.Op, a, b ir.Value) ir.Value {
	return s.evaluate(expr{op, s.F.Type(a), [3]ir.Value{a, b}}, nil)
}

func (s *simplifier) push(in *ir.Instr) {
	s.Body, s.links = append(s.Body, in), append(s.links, link{next: unchained})
	s.define(in.Results)
}

func (s *simplifier) define(values []ir.Value) {
	s.clock++
	for _, v := range values {
		s.born.set(v, s.clock)
	}
}

// pop takes the instructions from base upwards out of scope.
func (s *simplifier) pop(base int) {
	for _, l := range slices.Backward(s.links[base:]) {
		if l.next != unchained {
			*s.bucket(l.hash) = l.next
		}
	}
	s.Body, s.links = s.Body[:base], s.links[:base]
}

// close is the editor's cut for the simplifier.
func (s *simplifier) close(base int, old []*ir.Instr) []*ir.Instr {
	body := append(old[:0], s.Body[base:]...)
	s.pop(base)
	return body
}
