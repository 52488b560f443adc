package check

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// poison is the bits of one lane's value that are unset or undefined, and why.
type poison struct {
	bits uint64
	origin
}

// origin is an OpUndef, an OpTaint, or a read of memory that nothing had written.
type origin struct {
	value   ir.Value // a result of that instruction
	region  ir.RegionID
	address uint32
	// copied says that it is unset bytes of a buffer, which have only been moved.
	copied  bool
	decided decision // if it has come by way of one, the first
	witness
}

// decision is a branch or an access that poison has steered in some invocation.
type decision struct {
	site       ir.SiteID
	invocation uint16
	isAccess   bool
}

// or returns the poison of both, with the first origin.
func (p poison) or(other poison) poison {
	if p.bits == 0 {
		return other
	}
	p.bits, p.copied = p.bits|other.bits, p.copied && (other.copied || other.bits == 0)
	p.isLost = p.isLost || other.bits != 0
	return p
}

// smear returns p for a value of type t whose every bit depends on it.
func (p poison) smear(t ir.Type) poison {
	if p.bits != 0 {
		p.bits, p.copied, p.isLost = t.Mask(), false, true
	}
	return p
}

// convertBool is smear for a word that becomes a Bool, or the reverse. That is how a
// compiler copies a bool that lies in a buffer.
func (p poison) convertBool(t ir.Type) poison {
	converted := p.smear(t)
	converted.copied = p.copied
	return converted
}

// shadowValue is the poison of a value, by local index.
type shadowValue struct {
	lanes []poison
	count int // of those with any
}

// poisonState is all the poison of a workgroup.
type poisonState struct {
	f        *ir.Func
	shadows  []*shadowValue // by value; nil if it has had none
	shadowed []ir.Value
	spare    []*shadowValue
	regions  []*unsetMemory // by id; nil for buffers
	scratch  []poison
}

func newPoisonState(f *ir.Func) poisonState {
	s := poisonState{f: f, shadows: make([]*shadowValue, f.NumValues()), regions: make([]*unsetMemory, len(f.Regions))}
	for id, r := range f.Regions {
		if r.Space != ir.Buffer {
			s.regions[id] = newUnsetMemory(r, f.Invocations())
		}
	}
	return s
}

func (s *poisonState) reset() {
	for _, v := range s.shadowed {
		if st := s.shadows[v]; st.count > 0 {
			clear(st.lanes)
			st.count = 0
		}
		s.spare, s.shadows[v] = append(s.spare, s.shadows[v]), nil
	}
	s.shadowed = s.shadowed[:0]
	for id, u := range s.regions {
		if u != nil && s.f.Regions[id].Space == ir.Workgroup {
			u.unsetAll()
		}
	}
}

// has reports whether v has poison in any invocation.
func (s *poisonState) has(v ir.Value) bool {
	if st := s.shadows[v]; st != nil {
		return st.count > 0
	}
	return s.f.Def(v).Op == ir.OpUndef
}

func (s *poisonState) hasAny(values []ir.Value) bool { return slices.ContainsFunc(values, s.has) }

// mayReach is a quick test of whether an instruction can have a poisoned operand.
func (s *poisonState) mayReach(p *probe) bool { return p.undefined || len(s.shadowed) > 0 }

func (s *poisonState) get(v ir.Value, invocation uint32) poison {
	if st := s.shadows[v]; st != nil {
		return st.lanes[invocation]
	}
	if s.f.Def(v).Op == ir.OpUndef {
		return poison{s.f.Type(v).Mask(), origin{value: v}}
	}
	return poison{}
}

// partial returns one lane of a value, with its poison as the unknown bits.
func (s *poisonState) partial(w *interp.Wave, v ir.Value, lane uint32) partial {
	return partial{w.Get(v, lane), s.get(v, uint32(w.Base())+lane).bits}
}

func (s *poisonState) set(w *interp.Wave, v ir.Value, invocation uint32, p poison) {
	st := s.shadows[v]
	if st == nil {
		if p.bits == 0 {
			return
		}
		if n := len(s.spare); n > 0 {
			st, s.spare = s.spare[n-1], s.spare[:n-1]
		} else {
			st = &shadowValue{lanes: make([]poison, s.f.Invocations())}
		}
		s.shadows[v], s.shadowed = st, append(s.shadowed, v)
		w.Alert()
	}
	st.count += int(min(p.bits, 1)) - int(min(st.lanes[invocation].bits, 1))
	st.lanes[invocation] = p
}

// unpoison removes the poison that the active lanes of values have from an earlier iteration.
func (s *poisonState) unpoison(w *interp.Wave, values []ir.Value) {
	for _, v := range values {
		if st := s.shadows[v]; st != nil && st.count > 0 {
			for _, lane := range w.Lanes() {
				s.set(w, v, uint32(w.Base())+lane, poison{})
			}
		}
	}
}

// propagate runs before an instruction other than an access.
func (m *monitor) propagate(w *interp.Wave, in *ir.Instr) {
	s := &m.poison
	switch {
	case in.Op == ir.OpReset:
		s.regions[in.Imm].unsetLanes(uint32(w.Base()), w.Lanes())
	case in.Op == ir.OpIf:
		m.steer(w, in)
	case in.Op == ir.OpCheck:
		if !ir.IsAdvisory(s.f.KindOf(in)) && w.Any(in.Args[0]) {
			m.demand(w, w.Lanes(), in, in.Args[0], decidesCheck)
		}
	case in.Op == ir.OpLoop:
		s.move(w, in.Params, in.Args)
	case in.Op.IsTerminator():
		s.move(w, labelOf(in).values(), in.Args)
		m.join(w, labelOf(in))
	case !s.hasAny(in.Args) && (in.Op != ir.OpTaint || !w.Any(in.Args[1])):
		s.unpoison(w, in.Results)
	case in.Op.IsSubgroup():
		s.acrossLanes(w, in)
	default:
		for _, lane := range w.Lanes() {
			s.set(w, in.Result(), uint32(w.Base())+lane, s.transfer(w, in, lane))
		}
	}
}

// demand reports the poison that v has in some lanes, which in cannot do without.
func (m *monitor) demand(w *interp.Wave, lanes []uint32, in *ir.Instr, v ir.Value, why demand) {
	if !m.poison.has(v) {
		return
	}
	for _, lane := range lanes {
		who := m.invocation(uint32(w.Base()) + lane)
		if p := m.poison.get(v, who.Index); p.bits != 0 && !(p.copied && why == isOutput && in.Op == ir.OpStore) {
			m.poisoned(in, who, p.origin, why)
		}
	}
}

// move copies the poison of values, all at once.
func (s *poisonState) move(w *interp.Wave, to, from []ir.Value) {
	if !s.hasAny(from) {
		s.unpoison(w, to)
		return
	}
	for _, lane := range w.Lanes() {
		invocation := uint32(w.Base()) + lane
		s.scratch = s.scratch[:0]
		for _, v := range from {
			s.scratch = append(s.scratch, s.get(v, invocation))
		}
		for i, v := range to {
			s.set(w, v, invocation, s.scratch[i])
		}
	}
}

// transfer returns the poison of one lane's result of arithmetic or an OpTaint.
func (s *poisonState) transfer(w *interp.Wave, in *ir.Instr, lane uint32) poison {
	var p [3]poison
	var x [3]uint64
	for i, v := range in.Args {
		p[i], x[i] = s.get(v, uint32(w.Base())+lane), w.Get(v, lane)
	}
	result := s.result(in, p, x)
	if result.bits != 0 {
		result.witness = evaluateWitness(s.f, in, p, x)
	}
	return result
}

// result is transfer, given the operands and their poison.
func (s *poisonState) result(in *ir.Instr, p [3]poison, x [3]uint64) poison {
	t := s.f.Type(in.Result())
	switch {
	case in.Op != ir.OpTaint:
		return transfer(in.Op, t, s.f.Type(in.Args[0]), p, x)
	case x[1] == 0:
		return p[0].or(p[1].smear(t))
	}
	return p[0].or(p[1]).or(poison{1, origin{value: in.Result()}}).smear(t)
}

// transfer returns the poison of op's result, given that of its operands x. It
// is exact for the operations that pack, unpack and mask, so that a set field is
// not blamed for its neighbour.
func transfer(op ir.Op, t, from ir.Type, p [3]poison, x [3]uint64) poison {
	a, b := p[0], p[1]
	l, r := partial{x[0], a.bits}, partial{x[1], b.bits}
	switch op {
	case ir.OpSelect:
		if a.bits == 0 {
			return p[2-x[0]]
		}
		if x[1] == x[2] {
			return b.or(p[2])
		}
		if b.bits|p[2].bits|x[2] == 0 && x[1] == 1 {
			return a.convertBool(t)
		}
	case ir.OpAnd:
		a.bits, b.bits = a.bits&(x[1]|b.bits), b.bits&(x[0]|a.bits)
		return a.or(b)
	case ir.OpOr:
		a.bits, b.bits = a.bits&(^x[1]|b.bits), b.bits&(^x[0]|a.bits)
		return a.or(b)
	case ir.OpEq, ir.OpNe:
		if (x[0]^x[1])&^(a.bits|b.bits) != 0 {
			return poison{} // bits that are set already differ
		}
		if op == ir.OpNe && b.bits|x[1] == 0 {
			return a.convertBool(t)
		}
	case ir.OpULt, ir.OpULe, ir.OpSLt, ir.OpSLe:
		// The extremes of a signed number have its sign the other way.
		sign := op.SignBit(from)
		likeliest := ir.Eval(op, t, from, l.least()^l.unknown&sign, r.greatest()^r.unknown&sign, 0)
		if likeliest == ir.Eval(op, t, from, l.greatest()^l.unknown&sign, r.least()^r.unknown&sign, 0) {
			return poison{}
		}
	case ir.OpXor:
		a = a.or(b)
		a.copied = false
		return a
	case ir.OpMul:
		if a.bits|x[0] == 0 || b.bits|x[1] == 0 {
			return poison{}
		}
		a = a.or(b)
		a.bits, a.copied = (a.bits|-a.bits)&t.Mask(), false // carries only go up
		return a
	case ir.OpAdd, ir.OpSub: // a carry is set if the two extremes agree on it
		carries := (l.least() + r.least()) ^ (l.greatest() + r.greatest())
		if op == ir.OpSub {
			carries = (l.least() - r.greatest()) ^ (l.greatest() - r.least())
		}
		a = a.or(b)
		a.bits, a.copied = a.bits|carries&t.Mask(), false
		return a
	case ir.OpShl, ir.OpShr, ir.OpSar:
		a.bits = ir.Eval(op, t, t, a.bits, x[1], 0)
		return a.or(b.smear(t))
	case ir.OpLow, ir.OpHigh:
		a.bits = ir.Eval(op, t, ir.B64, a.bits, 0, 0)
		return a
	case ir.OpPack:
		b.bits <<= 32
		return a.or(b)
	case ir.OpHalfFMA:
		a = a.or(b).or(p[2])
		a.bits &= 0xffff
		fallthrough
	case ir.OpToHalf:
		a = a.smear(t)
		a.bits &= 0xffff
		return a
	case ir.OpFromHalf:
		a.bits &= 0xffff
		return a.smear(t)
	}
	return a.or(b).or(p[2]).smear(t)
}

// acrossLanes is transfer for a subgroup operation.
func (s *poisonState) acrossLanes(w *interp.Wave, in *ir.Instr) {
	size := s.f.SubgroupSize
	if in.Op == ir.OpReduce {
		size = in.Reduction().Cluster
	}
	for first, lanes := range clusters(w.Lanes(), size) {
		switch {
		case in.Op.IsMatrix():
			s.matrix(w, in, first, lanes)
		case in.Op == ir.OpShuffle:
			s.shuffle(w, in, first, lanes)
		default:
			s.combine(w, in, first, lanes)
		}
	}
}

// clusters yields where each aligned cluster of some size starts, and those of lanes that are in it.
func clusters(lanes []uint32, size uint32) iter.Seq2[uint32, []uint32] {
	return func(yield func(uint32, []uint32) bool) {
		for len(lanes) > 0 {
			first := lanes[0] &^ (size - 1)
			n, _ := slices.BinarySearch(lanes, first+size)
			if !yield(first, lanes[:n]) {
				return
			}
			lanes = lanes[n:]
		}
	}
}

// shuffle does the active lanes of the subgroup that starts at lane first.
func (s *poisonState) shuffle(w *interp.Wave, in *ir.Instr, first uint32, lanes []uint32) {
	base := uint32(w.Base())
	for _, lane := range lanes {
		p := s.get(in.Args[1], base+lane).smear(ir.B32)
		if from := w.Get(in.Args[1], lane); from < uint64(s.f.SubgroupSize) {
			if _, active := slices.BinarySearch(lanes, first+uint32(from)); active {
				p = p.or(s.get(in.Args[0], base+first+uint32(from)))
			}
		}
		s.set(w, in.Result(), base+lane, p)
	}
}

// combine does a ballot, a reduction or a scan for the active lanes of the cluster that starts at lane first.
func (s *poisonState) combine(w *interp.Wave, in *ir.Instr, first uint32, lanes []uint32) {
	base := uint32(w.Base())
	var total [4]poison
	for _, lane := range lanes {
		p, before := s.get(in.Args[0], base+lane), total[0]
		if in.Op == ir.OpBallot {
			word := &total[(lane-first)/32]
			p.bits = uint64(bits.RotateLeft32(uint32(p.bits), int(lane-first)))
			*word = word.or(p)
			continue
		}
		if total[0] = before.or(p).smear(ir.B32); in.Op == ir.OpScan {
			before = total[0]
		}
		s.set(w, in.Result(), base+lane, before)
	}
	if in.Op == ir.OpBallot || in.Op == ir.OpReduce {
		for _, lane := range lanes {
			for i, v := range in.Results {
				s.set(w, v, base+lane, total[i])
			}
		}
	}
}
