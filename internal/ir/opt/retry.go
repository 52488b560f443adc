package opt

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// fuseRetries turns a loop that retries a compare-exchange until it has combined a
// value into memory into the one atomic that does so. WGSL has no other way to add
// floats, and of n lanes at one address only one would succeed in each of n trips.
// It assumes SSA.
//
// The atomic is one of the loop's own executions: that in which nothing comes
// between a failure, which changes no memory, and the next try. So the loop may
// have other exits, such as the bound that WebGPU gives every loop, if its first
// two trips are known not to take them.
//
//	v1 = loop L1 v2 = 0 {                      v1 = block L1 {
//	  v3 = fadd v2, v9                           v4 = atomic fadd 1, v8, 0, v9
//	  v4 = atomic compareexchange ... v3, v2     exit L1 v4
//	  v5:bool = eq v4, v2                 =>   }
//	  if L2 v5 { exit L1 v2 }
//	  repeat L1 v4
//	}
func fuseRetries(e *editor) {
	if !contains(e.F.Body, isCompareExchange) {
		return
	}
	ir.Walk(e.F.Body, func(in *ir.Instr) {
		if in.Op != ir.OpLoop {
			return
		}
		if r := e.splitRetry(in); r != nil && r.actsAsAtomic() && r.outlastsTwoTrips() {
			r.fuse()
		}
	})
}

func isCompareExchange(in *ir.Instr) bool {
	return in.Op == ir.OpAtomic && ir.Op(in.Imm) == ir.CompareExchange
}

// A retry is a loop that tests whether its compare-exchange succeeded.
type retry struct {
	*editor
	loop, swap *ir.Instr
	expected   ir.Value
	// A trip runs attempt, and then one of the others.
	attempt, success, failure []*ir.Instr

	variation map[ir.Value]variation
	kind      ir.Op // of the atomic
	operand   ir.Value
}

// A variation says how a value changes from trip to trip.
type variation uint8

const (
	never      variation = iota
	withMemory           // it follows from what the compare-exchange expects or finds
	otherwise
)

// splitRetry returns the parts of a loop, or nil if it is no retry.
func (e *editor) splitRetry(loop *ir.Instr) *retry {
	at := slices.IndexFunc(loop.Body, isCompareExchange)
	if at < 0 || loop.Body[at].Access.Size < 4 || loop.Body[at].Access.Flags&ir.Volatile != 0 {
		return nil
	}
	swap := loop.Body[at]
	r := &retry{editor: e, loop: loop, swap: swap, expected: swap.Args[ir.ArgData+1]}
	for i, in := range loop.Body {
		arm, when := guard(in)
		if arm == nil {
			continue
		}
		test := e.F.Def(in.Args[0])
		if test.Op != ir.OpEq && test.Op != ir.OpNe || other(test, swap.Result()) != r.expected {
			continue
		}
		r.attempt, r.success, r.failure = loop.Body[:i], arm, loop.Body[i+1:]
		if when != (test.Op == ir.OpEq) {
			r.success, r.failure = r.failure, r.success
		}
		repeats := func(in *ir.Instr) bool { return in.Op == ir.OpRepeat && in.Target == loop }
		if rejoins(arm, in) || !repeats(last(r.failure)) || contains(r.success, repeats) {
			return nil
		}
		return r
	}
	return nil
}

// other returns the operand of a binary operation that is beside v, or zero if neither is v.
func other(in *ir.Instr, v ir.Value) ir.Value {
	if at := slices.Index(in.Args, v); at >= 0 {
		return in.Args[1-at]
	}
	return 0
}

// isCurrent reports whether v is what the loop has just seen at the address that it updates.
func (r *retry) isCurrent(v ir.Value) bool {
	def, want := r.F.Def(v), r.swap.Access
	if def.Op != ir.OpLoad {
		return def == r.swap
	}
	a := def.Access
	return len(def.Results) == 1 && slices.Equal(def.Args, r.swap.Args[:ir.ArgData]) && a.Semantics == 0 && a.Flags&ir.Volatile == 0 &&
		a.Size == want.Size && a.Stride == want.Stride && a.Disp == want.Disp &&
		(slices.Contains(r.attempt, def) || slices.Contains(r.failure, def))
}

func (r *retry) variationOf(values ...ir.Value) (most variation) {
	for _, v := range values {
		most = max(most, r.variation[v])
	}
	return most
}

// actsAsAtomic reports whether a failure has no effect, and a success is that of an
// atomic. It sets variation, kind and operand.
func (r *retry) actsAsAtomic() bool {
	refreshed, repeat := r.expected, last(r.failure) // what the try after a failure expects
	r.variation = make(map[ir.Value]variation)
	for i, param := range r.loop.Params {
		r.variation[param] = otherwise
		if param == r.expected {
			refreshed = repeat.Args[i]
		}
	}
	r.variation[r.expected] = withMemory
	for _, in := range slices.Concat(r.attempt, r.failure[:len(r.failure)-1]) {
		arm, _ := guard(in)
		switch {
		case arm != nil: // outlastsTwoTrips sees to it
		case in == r.swap, in.Op == ir.OpLoad && in.Results[0] == r.expected:
			r.variation[in.Result()] = withMemory
		case in.Op == ir.OpLoad && r.isCurrent(in.Results[0]):
			r.variation[in.Result()] = otherwise
		case in.Op.IsArithmetic():
			r.variation[in.Result()] = r.variationOf(in.Args...)
		case in.Op != ir.OpLoad || in.Access.Observed() || r.variationOf(in.Args...) != never:
			return false
		}
	}
	update := r.F.Def(r.swap.Args[ir.ArgData])
	switch r.kind = update.Op; r.kind {
	case ir.OpFAdd, ir.OpAdd, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpUMin, ir.OpUMax, ir.OpSMin, ir.OpSMax:
		r.operand = other(update, r.expected)
	}
	// Lanes that would have succeeded in different trips now do so together.
	tellsTrips := func(in *ir.Instr) bool {
		return r.variationOf(in.Args...) == otherwise || in.Op.IsSubgroup() || in.Op == ir.OpBarrier
	}
	return r.operand != 0 && r.isCurrent(refreshed) && !contains(r.success, tellsTrips) &&
		r.variationOf(r.operand) == never && r.variationOf(r.swap.Args[:ir.ArgData]...) == never
}

// outlastsTwoTrips reports whether constants decide that no other guard is taken so soon.
func (r *retry) outlastsTwoTrips() bool {
	trip, start := slices.Concat(r.attempt, r.failure), r.loop.Args
	var known map[ir.Value]uint64
	value := func(v ir.Value) (uint64, bool) {
		if bits, ok := known[v]; ok {
			return bits, true
		}
		return r.F.Constant(v)
	}
	for range 2 {
		params := make(map[ir.Value]uint64)
		for i, param := range r.loop.Params {
			if bits, ok := value(start[i]); ok {
				params[param] = bits
			}
		}
		known, start = params, last(trip).Args
		for _, in := range trip {
			var args [3]uint64
			all := in.Op.IsArithmetic() || in.Op == ir.OpIf
			for i := 0; all && i < len(in.Args); i++ {
				args[i], all = value(in.Args[i])
			}
			if arm, when := guard(in); arm != nil && (!all || when == (args[0] != 0)) {
				return false
			} else if arm == nil && all {
				known[in.Result()] = ir.Eval(in.Op, r.F.Type(in.Result()), r.F.Type(in.Args[0]), args[0], args[1], args[2])
			}
		}
	}
	return true
}

// fuse makes the loop a block of one trip that succeeds.
func (r *retry) fuse() {
	var before, after []*ir.Instr
	swapped := false
	for _, in := range r.attempt {
		switch {
		case in == r.swap:
			after, swapped = slices.Insert(after, 0, in), true
		case in.Op == ir.OpIf || r.variationOf(in.Results...) == otherwise || in.Results[0] == r.expected:
			// A guard is not taken, the atomic finds what was expected, and only the next trip used the rest.
		case r.variationOf(in.Results...) == never && !swapped:
			before = append(before, in)
		default:
			after = append(after, in)
		}
	}
	access := *r.swap.Access
	access.Flags &^= ir.RelaxedIfUnequal
	r.swap.Imm, r.swap.Access, r.swap.Args = uint64(r.kind), &access, append(r.swap.Args[:ir.ArgData], r.operand)
	r.loop.Op, r.loop.Params, r.loop.Args, r.loop.Body = ir.OpBlock, nil, nil, slices.Concat(before, after, r.success)
	r.replace(r.expected, r.swap.Result())
	ir.Walk(r.loop.Body, r.visit)
}
