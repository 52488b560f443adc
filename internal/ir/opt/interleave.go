package opt

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

const (
	// minStalling is the length of a chain of float operations from which a processor no longer overlaps it with the next trip's.
	minStalling = 24
	// chainsInFlight is how many independent operations keep a vector unit busy.
	chainsInFlight = 8
	// interleaveBudget is the most instructions of the new body.
	interleaveBudget = 1536
)

// interleave runs two or four trips of a loop at once, instruction by instruction,
// where each would wait on a long chain of its own, such as a dot product. It
// assumes the guards that simplify makes, and takes only straight bodies without
// effects whose trips are a known multiple. Every operation keeps its operands.
//
//	loop L1 v1 = 0 {               loop L1 v1 = 0 {
//	  ...                            ...
//	  v2 = load 1, v1, 0 ...   =>    v2 = load 1, v1, 0 ...
//	  v3 = fmul v2, v2               v5 = load 1, v4, 0 ...    (v4 is v1 + 1)
//	  ...                            v3 = fmul v2, v2
//	                                 v6 = fmul v5, v5
func interleave(e *editor) {
	u := unroller{editor: e}
	countRepeats(e.F.Body)
	e.rewrite(func(loop *ir.Instr) bool {
		if loop.Op != ir.OpLoop || backEdge(loop) == nil || len(loop.Body) < minStalling {
			return true
		}
		trips, work := e.countedTrips(loop), loop.Body[2:len(loop.Body)-1]
		for _, ways := range []int{4, 2} {
			if trips > 0 && trips%uint64(ways) == 0 && ways*len(work) <= interleaveBudget && stalls(loop, work) {
				u.interleave(loop, work, ways)
				break
			}
		}
		return true
	})
}

// countedTrips returns those of a loop that starts by comparing a counter with its end, or zero.
func (e *editor) countedTrips(loop *ir.Instr) uint64 {
	test, g := loop.Body[0], loop.Body[1]
	if when, ok := escapes(g); !ok || when || test.Op != ir.OpULt && test.Op != ir.OpSLt || g.Args[0] != test.Result() {
		return 0
	}
	i := slices.Index(loop.Params, test.Args[0])
	if i < 0 {
		return 0
	}
	start, startKnown := e.F.Constant(loop.Args[i])
	end, endKnown := e.F.Constant(test.Args[1])
	counter, step, _ := e.split(backEdge(loop).Args[i], ir.OpAdd)
	if !startKnown || !endKnown || counter != loop.Params[i] || step == 0 || start >= end || end >= signBit || (end-start)%step != 0 {
		return 0
	}
	return (end - start) / step
}

// stalls reports whether work has no effect, and too little to do beside a chain that no earlier trip feeds.
func stalls(loop *ir.Instr, work []*ir.Instr) bool {
	const carried = -1
	lengths, longest, floats := make(map[ir.Value]int), 0, 0
	for _, v := range loop.Params {
		lengths[v] = carried
	}
	for _, in := range work {
		if !in.Op.IsArithmetic() && (in.Op != ir.OpLoad || in.Access.Observed()) {
			return false
		}
		if !in.Op.IsFloat() {
			continue
		}
		length := 1
		for _, v := range in.Args {
			if length = max(length, lengths[v]+1); lengths[v] == carried {
				length = carried
				break
			}
		}
		lengths[in.Result()], longest, floats = length, max(longest, length), floats+1
	}
	return longest >= minStalling && longest*chainsInFlight > floats
}

func (u *unroller) interleave(loop *ir.Instr, work []*ir.Instr, ways int) {
	back := backEdge(loop)
	args, copies := slices.Clone(loop.Params), make([][]*ir.Instr, ways)
	for way := range copies {
		copies[way] = u.Nested(func() {
			for i, param := range loop.Params {
				// A counter is computed afresh, or this trip could not start before the last had ended.
				if from, step, ok := u.split(back.Args[i], ir.OpAdd); ok && from == param && way > 0 {
					args[i] = u.with(ir.OpAdd, param, uint64(way)*step)
				}
				u.copies.set(param, args[i])
			}
			u.clone(work)
		})
		args = u.copiesOf(args[:0], back.Args)
	}
	back.Args, loop.Body, u.changed = args, slices.Concat(loop.Body[:2], u.zip(copies), []*ir.Instr{back}), true
}

// zip takes an instruction from each list in turn, unless it needs one that is yet to be taken.
func (e *editor) zip(lists [][]*ir.Instr) (zipped []*ir.Instr) {
	waiting := make(map[*ir.Instr]bool)
	for _, in := range slices.Concat(lists...) {
		waiting[in] = true
	}
	for len(waiting) > 0 {
		for i, list := range lists {
			if len(list) > 0 && !slices.ContainsFunc(list[0].Args, func(v ir.Value) bool { return waiting[e.F.Def(v)] }) {
				delete(waiting, list[0])
				zipped, lists[i] = append(zipped, list[0]), list[1:]
			}
		}
	}
	return zipped
}
