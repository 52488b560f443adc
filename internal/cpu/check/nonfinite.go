package check

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// Instrumented code notices only that a NaN or an infinity is written out. The replay
// that follows marks each one that arithmetic makes, as poison of a second kind, which
// ends where a result is finite again. One that was an input or a constant has no mark.

// cause is how an operation came to give what is not finite. An origin holds it as its address.
type cause uint32

const (
	overflows cause = iota + 1
	overflowsHalf
	overflowsNarrow
	dividesByZero
	dividesZeros
	cancelsInfinities
	reachesPole
)

var causes = [...]struct{ message, help string }{
	overflows:         {"this overflows to infinity", "scale the operands down first, or compute in a wider type"},
	overflowsHalf:     {"this overflows half precision, whose largest number is 65504", "accumulate in single precision, or scale the operands down first"},
	overflowsNarrow:   {"this number is too large for the type that it is converted to", "clamp or scale it first; a conversion to float8 can saturate"},
	dividesByZero:     {"this divides by zero, which gives an infinity", "test the divisor first, or keep it away from zero"},
	dividesZeros:      {"this divides zero by zero, which gives a NaN", "test the divisor first, or keep it away from zero"},
	cancelsInfinities: {"this makes a NaN from an infinity", "test for the infinity first: where all of a row is masked, so is its maximum"},
	reachesPole:       {"this function of finite numbers gives an infinity", "clamp the argument; before exp, subtract the maximum"},
}

// overflowState is the marks of a workgroup.
type overflowState struct {
	poisonState
	memory []*unsetMemory // by region; nil until a mark is stored there
}

func newOverflowState(f *ir.Func) *overflowState {
	return &overflowState{poisonState{f: f, shadows: make([]*shadowValue, f.NumValues())}, make([]*unsetMemory, len(f.Regions))}
}

func (s *overflowState) reset() {
	s.poisonState.reset()
	clear(s.memory)
}

// watchOverflow says when a monitor must hear of an instruction, given the values that can have marks.
func watchOverflow(f *ir.Func, in *ir.Instr, operands []ir.Value, computed map[ir.Value]bool) (before interp.When, after bool) {
	switch op := in.Op; {
	case instrument.CanOverflow(op):
		return interp.Never, true
	case instrument.IsFloatProduct(in):
		return interp.OnAlert, true
	case f.KindOf(in) == ir.Infinite, f.KindOf(in) == ir.Converted:
		return interp.Always, false
	case op == ir.OpLoad || op == ir.OpStore:
		if in.Access.Space != ir.Buffer {
			return interp.OnAlert, false
		}
	case op.IsArithmetic(), op.IsSubgroup(), op.IsTerminator(), op == ir.OpLoop, op == ir.OpTaint, f.KindOf(in) == diag.NonFinite:
		if slices.ContainsFunc(operands, func(v ir.Value) bool { return computed[v] }) {
			return interp.OnAlert, false
		}
	}
	return interp.Never, false
}

// passOverflow runs before an instruction that makes no mark by its arithmetic.
func (m *monitor) passOverflow(w *interp.Wave, in *ir.Instr) {
	s, base := m.overflowed, uint32(w.Base())
	switch op := in.Op; {
	case op == ir.OpCheck:
		m.checkOverflow(w, in)
	case op.IsAccess():
		m.moveOverflow(w, in)
	case op == ir.OpLoop:
		s.move(w, in.Params, in.Args)
	case op.IsTerminator():
		s.move(w, labelOf(in).values(), in.Args)
	case op == ir.OpTaint:
		s.move(w, in.Results, in.Args[:1])
	case !s.hasAny(in.Args):
		s.unpoison(w, in.Results)
	case op.IsSubgroup():
		s.acrossLanes(w, in)
	case op == ir.OpSelect:
		for _, lane := range w.Lanes() {
			s.set(w, in.Result(), base+lane, s.get(in.Args[2-w.Get(in.Args[0], lane)], base+lane))
		}
	default:
		for _, lane := range w.Lanes() {
			s.set(w, in.Result(), base+lane, s.transfer(w, in, lane))
		}
	}
}

func (m *monitor) moveOverflow(w *interp.Wave, in *ir.Instr) {
	s, size := m.overflowed, in.Access.Size
	s.unpoison(w, in.Results)
	for b := range m.batches(new(m.accessOf(w, in))) {
		if s.memory[b.region] == nil && s.hasAny(in.Args[ir.ArgData:]) {
			s.memory[b.region] = newUnsetMemory(m.f.Regions[b.region], m.f.Invocations())
		}
		u := s.memory[b.region]
		for i := 0; i < len(b.lanes) && u != nil; i++ {
			invocation := b.base + b.lanes[i]
			for k := range b.elements {
				if at := u.index(b.addresses[i]+k*uint32(size), invocation); in.Op == ir.OpStore {
					u.store(at, size, s.get(in.Args[ir.ArgData+k], invocation))
				} else {
					s.set(w, in.Results[k], invocation, u.load(at, size, origin{}))
				}
			}
		}
	}
}

// markOverflow runs after arithmetic that can overflow.
func (s *overflowState) markOverflow(w *interp.Wave, in *ir.Instr) {
	result, isHalf := in.Result(), in.Op == ir.OpToHalf || in.Op == ir.OpHalfFMA
	s.unpoison(w, in.Results)
	for _, lane := range w.Lanes() {
		x := s.number(w, result, lane, isHalf)
		if x-x == 0 {
			continue
		}
		invocation, p := uint32(w.Base())+lane, poison{}
		var last float64
		finite, numbers := true, true // are all the operands
		for _, v := range in.Args {
			if last = s.number(w, v, lane, in.Op == ir.OpHalfFMA); last-last != 0 {
				p, finite, numbers = p.or(s.get(v, invocation)), false, numbers && !math.IsNaN(last)
			}
		}
		made := func(c cause) poison { return poison{1, origin{value: result, address: uint32(c)}} }
		switch {
		case p.bits != 0: // the first is to blame
		case !finite && numbers && math.IsNaN(x):
			p = made(cancelsInfinities)
		case !finite:
		case math.IsNaN(x):
			p = made(dividesZeros)
		case in.Op == ir.OpFDiv && last == 0:
			p = made(dividesByZero)
		case isHalf:
			p = made(overflowsHalf)
		default:
			p = made(overflows)
		}
		if p = p.smear(s.f.Type(result)); isHalf {
			p.bits &= math.MaxUint16
		}
		s.set(w, result, invocation, p)
	}
}

// number returns one lane of a float.
func (s *overflowState) number(w *interp.Wave, v ir.Value, lane uint32, isHalf bool) float64 {
	bits := w.Get(v, lane)
	if s.f.Type(v) == ir.B64 {
		return math.Float64frombits(bits)
	}
	if isHalf {
		bits = ir.Eval(ir.OpFromHalf, ir.B32, ir.B32, bits, 0, 0)
	}
	return float64(math.Float32frombits(uint32(bits)))
}

// checkOverflow runs before an advisory check, on the result of a function or a conversion, or on an output.
func (m *monitor) checkOverflow(w *interp.Wave, in *ir.Instr) {
	if !w.Any(in.Args[0]) {
		return
	}
	s, v, kind := m.overflowed, in.Args[1], m.f.KindOf(in)
	made := func(c cause) poison { return poison{ir.B32.Mask(), origin{value: v, address: uint32(c)}} }
	for _, lane := range w.Lanes() {
		who := m.invocation(uint32(w.Base()) + lane)
		switch p := s.get(v, who.Index); {
		case w.Get(in.Args[0], lane) == 0:
		case m.f.Def(v).Op.IsLeaf():
		case kind == ir.Infinite:
			s.set(w, v, who.Index, made(reachesPole))
		case kind == ir.Converted && w.Get(in.Args[3], lane) != 0:
			s.set(w, v, who.Index, made(overflowsNarrow))
		case kind == ir.Converted:
			s.set(w, v, who.Index, s.get(in.Args[2], who.Index).smear(ir.B32))
		case p.bits != 0 && p.address != 0:
			key, why := findingKey{diag.NonFinite, m.f.Def(p.value).Site, in.Site}, causes[p.address]
			if m.findings.again(key) != nil {
				continue
			}
			m.findings.add(&finding{kind: key.kind, site: key.site, second: key.second, group: m.group, describe: func(r *report, f *finding) diag.Diagnostic {
				d := r.diagnostic(f.site, why.help, "%s", why.message)
				r.relate(&d, f.site, f.second, "%s writes out what comes of it, which is not finite", r.name(who))
				return d
			}})
		}
	}
}
