package opt

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// applyRanges uses facts about active lanes to fold comparisons, drop clamps,
// masks and checks, make signed operations unsigned, and move the constant
// parts of addresses into Disp. It assumes SSA, and does best on what simplify
// leaves. Inactive lanes may compute other values afterwards.
//
//	v1 = add local.index, 64               v1 = add local.index, 64
//	v2 = umin v1, 255               =>     v3 = load 1, local.index, 0 workgroup stride=4 disp=256
//	v3 = load 1, v2, 0 workgroup stride=4
func applyRanges(e *editor) {
	p := &e.prover
	p.prove(false, func(in *ir.Instr) (ir.Value, bool) {
		if in.Op == ir.OpCheck && p.fact(in.Args[0]).is(0) {
			return 0, false
		}
		if in.Op == ir.OpTaint && p.fact(in.Args[1]).is(0) {
			return in.Args[0], false
		}
		if e.target != Checker {
			p.foldArguments(in)
		}
		if in.Op.IsAccess() {
			p.displace(in)
		}
		if in.Op == ir.OpLoop && e.target != Checker {
			p.shareCounter(in)
		}
		if in.Op.IsArithmetic() && e.F.Type(in.Args[0]) != ir.B64 {
			v := p.specialise(in)
			return v, v == 0
		}
		return 0, true
	})
}

func (p *prover) foldArguments(in *ir.Instr) {
	for i, v := range in.Args {
		if c, ok := p.facts.get(v).constant(); ok && p.F.Def(v).Op != ir.OpConst {
			in.Args[i], p.changed = p.F.Const(p.F.Type(v), uint64(c)), true
		}
	}
}

// specialise returns a simpler value for in, or else may change in to a cheaper operation.
func (p *prover) specialise(in *ir.Instr) ir.Value {
	a, b := p.fact(in.Args[0]), p.fact(in.Args[min(1, len(in.Args)-1)])
	op := in.Op
	switch {
	case op >= ir.OpEq && op <= ir.OpSLe:
		p.isolate(in)
		return 0
	case op == ir.OpSDiv && a.nonNegative() && b.nonNegative():
		op = ir.OpUDiv
	case op == ir.OpSRem && a.nonNegative() && b.nonNegative():
		op = ir.OpURem
	case op == ir.OpSDot && a.zeros&byteSigns == byteSigns:
		op = ir.OpUSDot // which is the one that x86 has
	case op == ir.OpSDot && b.zeros&byteSigns == byteSigns:
		op, in.Args[0], in.Args[1] = ir.OpUSDot, in.Args[1], in.Args[0]
	case op == ir.OpSar && a.nonNegative():
		op = ir.OpShr
	case op == ir.OpUToF && a.nonNegative():
		op = ir.OpSToF // which is the one that processors have
	case op == ir.OpOr && p.F.Type(in.Result()) == ir.B32 && ^a.zeros&^b.zeros == 0 && p.target != Checker:
		op = ir.OpAdd // whose constants can move outwards, but whose carries would spread unset bits
	}
	p.changed = p.changed || op != in.Op
	if v := p.unshift(in); v != 0 {
		return v
	}
	if v := p.unmask(in); v != 0 {
		return v
	}
	in.Op = op
	if v := p.divideNarrow(in, a, b); v != 0 {
		return v
	}
	if len(in.Args) != 2 || p.target == Checker && p.F.Def(in.Args[1]).Op != ir.OpConst {
		return 0
	}
	if leftWins(op, a, b) {
		return in.Args[0]
	}
	if op.IsCommutative() && leftWins(op, b, a) && p.target != Checker {
		return in.Args[1]
	}
	return 0
}

const byteSigns = 0x80808080

// shareCounter gives all lanes one counter in a loop where each starts from its own
// small number, if the step and the end are such that all make the same trips.
//
//	for i = t; i < 4096; i += 64    =>    for n = 0; n < 4096; n += 64 { i = n + t
func (p *prover) shareCounter(loop *ir.Instr) {
	test, back := loop.Body[0], backEdge(loop)
	if back == nil || test.Op != ir.OpULt && test.Op != ir.OpSLt {
		return
	}
	i := slices.Index(loop.Params, test.Args[0])
	if i < 0 || p.F.Type(loop.Params[i]) != ir.B32 || p.F.Def(loop.Args[i]).Op == ir.OpConst {
		return
	}
	own, start := loop.Params[i], loop.Args[i]
	from, step, _ := p.split(back.Args[i], ir.OpAdd)
	_, last := p.fact(start).bounds(unsigned)
	low := bits.Len64(uint64(last))
	if from != own || step == 0 || bits.TrailingZeros64(step) < low || p.fact(p.resolve(test.Args[1])).alignment() < low {
		return
	}
	shared := p.F.NewValue(ir.B32, loop)
	head := p.Nested(func() {
		p.replace(own, p.Op(ir.OpAdd, shared, start))
		back.Args[i] = p.with(ir.OpAdd, shared, step)
	})
	loop.Params[i], loop.Args[i], test.Args[0] = shared, p.U32(0), shared
	loop.Body = slices.Insert(loop.Body, 1, head...)
}

// isolate turns a comparison of x + c with a constant into one of x, where
// nothing wraps. One of an input becomes unsigned, so that engines have a
// single form in which to see that only the first lanes pass.
func (p *prover) isolate(in *ir.Instr) {
	for side := range 2 {
		limit, ok := p.F.Constant(in.Args[1-side])
		if !ok {
			continue
		}
		x, c, _ := p.split(in.Args[side], ir.OpAdd)
		term, bound := int64(int32(c)), int64(int32(limit))
		lo, hi := p.fact(x).bounds(unsigned)
		if min(lo+term, bound, bound-term) < 0 || max(hi, hi+term, bound-term) > signed.max() {
			return
		}
		in.Args[side], in.Args[1-side] = x, p.U32(uint32(bound-term))
		if viewOf(in.Op) == signed && p.F.Def(x).Op == ir.OpBuiltin {
			in.Op -= ir.OpSLt - ir.OpULt
		}
	}
}

// leftWins reports whether a op b is always a.
func leftWins(op ir.Op, a, b fact) bool {
	aLo, aHi := a.bounds(viewOf(op))
	bLo, bHi := b.bounds(viewOf(op))
	switch op {
	case ir.OpUMin, ir.OpSMin:
		return aHi <= bLo
	case ir.OpUMax, ir.OpSMax:
		return aLo >= bHi
	case ir.OpURem:
		return aHi < bLo
	case ir.OpAnd:
		mask, ok := b.constant()
		return ok && mask|a.zeros == math.MaxUint32
	}
	return false
}

// unshift simplifies right shifts by constants: a sign extension that changes
// nothing, and (x + c) >> n, which is (x >> n) + (c >> n) if nothing carries or wraps.
func (p *prover) unshift(in *ir.Instr) ir.Value {
	if in.Op != ir.OpSar && in.Op != ir.OpShr {
		return 0
	}
	count, ok := p.F.Constant(in.Args[1])
	if !ok || count > 31 {
		return 0
	}
	if x, c, ok := p.split(in.Args[0], ir.OpShl); ok && in.Op == ir.OpSar && c == count {
		if lo, hi := p.fact(x).bounds(signed); lo<<c >= signed.min() && hi<<c <= signed.max() {
			return x
		}
	}
	low := uint64(1)<<count - 1
	if x, c, ok := p.split(in.Args[0], ir.OpAdd); ok && uint64(^p.fact(x).zeros)&low+c&low <= low {
		if _, hi := p.fact(x).bounds(unsigned); hi+int64(c) <= signed.max() {
			high := p.Op(ir.OpShr, x, in.Args[1])
			p.learn(p.F.Def(high))
			return p.Op(ir.OpAdd, high, p.U32(uint32(c>>count)))
		}
	}
	return 0
}

// unmask turns (x + c) & m into (x & m) + (c & m) if nothing carries. With unshift, it
// lets the unrolled uses of a padded index, such as i/16*17 + i%16, share all but a constant.
func (p *prover) unmask(in *ir.Instr) ir.Value {
	if in.Op != ir.OpAnd || p.target == Checker { // a sum spreads unset bits
		return 0
	}
	mask, fixed := p.F.Constant(in.Args[1])
	x, c, isSum := p.split(in.Args[0], ir.OpAdd)
	if !fixed || !isSum || ^p.fact(x).zeros&uint32(c)&lowBits(bits.Len64(mask)) != 0 {
		return 0
	}
	kept := p.Op(ir.OpAnd, x, in.Args[1])
	p.learn(p.F.Def(kept))
	return p.Op(ir.OpAdd, kept, p.U32(uint32(c&mask)))
}

// displace moves constant terms of an index and an offset into Disp, where the sum does not wrap.
func (p *prover) displace(in *ir.Instr) {
	a := *in.Access
	for _, arg := range [...]int{ir.ArgIndex, ir.ArgOffset} {
		rest, c, _ := p.split(in.Args[arg], ir.OpAdd)
		if whole, ok := p.F.Constant(in.Args[arg]); ok {
			rest, c = p.U32(0), whole
		}
		term, scale := int64(int32(c)), int64(1)
		if arg == ir.ArgIndex {
			scale = int64(a.Stride)
		}
		lo, hi := p.fact(rest).bounds(unsigned)
		disp := int64(a.Disp) + term*scale
		exact := lo+term >= 0 && hi+term <= unsigned.max()
		if exact && disp >= 0 && disp <= ir.MaxRegionSize && (a.Space != ir.Private || disp%4 == 0) {
			in.Args[arg], a.Disp = rest, uint32(disp)
		}
	}
	p.setAccess(in, a)
}

// setAccess gives in its own copy of a, if that is new.
func (e *editor) setAccess(in *ir.Instr, a ir.Access) {
	if a != *in.Access {
		in.Access = new(a)
	}
}

// proveBounds sets InBounds on accesses that facts about all lanes keep inside
// a region of known size. Later passes must not change what inactive lanes compute.
//
//	v1 = and v0, 63
//	v2 = load 1, v1, 0 workgroup stride=4    =>    ... flags=inbounds
func proveBounds(e *editor) {
	if !slices.ContainsFunc(e.F.Regions, func(r ir.Region) bool { return knownSize(&r) > 0 }) {
		return
	}
	p := &e.prover
	p.prove(true, func(in *ir.Instr) (ir.Value, bool) {
		if in.Op.IsAccess() && p.inBounds(in) {
			a := *in.Access
			a.Flags |= ir.InBounds
			e.setAccess(in, a)
		}
		return 0, true
	})
}

// knownSize returns the bytes that r has in every dispatch.
func knownSize(r *ir.Region) uint64 {
	return max(uint64(r.Size), uint64(len(r.Data)))
}

func (p *prover) inBounds(in *ir.Instr) bool {
	region, a := p.region(in), in.Access
	if region == nil {
		return false
	}
	index, offset := p.fact(in.Args[ir.ArgIndex]), p.fact(in.Args[ir.ArgOffset])
	if a.Flags&ir.Atomic != 0 {
		address := index.times(exactly(a.Stride)).plus(offset).plus(exactly(a.Disp))
		if 1<<address.alignment() < uint64(a.Size) {
			return false
		}
	}
	_, lastIndex := index.bounds(unsigned)
	_, lastOffset := offset.bounds(unsigned)
	return a.Address(uint64(lastIndex), uint64(lastOffset))+uint64(in.Elements())*uint64(a.Size) <= knownSize(region)
}
