package instrument

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/uniformity"
)

// Whether a workgroup has to wait for a later one shows only if that has not run yet.
// So a kernel that may wait is checked on one thread, and this file says which may.
// A loop that polls a buffer does, unless the slice that decides its end shows that it
// gets on by itself: it counts, takes tickets, moves on to other addresses, or retries
// a compare-exchange. To mistake one for a wait costs only time.

// Wait is a loop that may be waiting for another workgroup.
type Wait struct {
	// Params are those that decide whether it ends. A count that only paces it is not among them.
	Params []ir.Value
	// Passive says that it changes nothing in a buffer that decides that.
	Passive bool
}

// Waits returns those of f.
func Waits(f *ir.Func) map[*ir.Instr]Wait {
	waits := make(map[*ir.Instr]Wait)
	for loop := range uniformity.Polling(f) {
		s := sliceExits(f, loop)
		if slices.ContainsFunc(s.params, func(v ir.Value) bool { return counts(f, loop, s.repeats, v) }) {
			continue
		}
		moving := s.moving()
		rereads := func(in *ir.Instr) bool {
			return in.Access.Space == ir.Buffer && in.Access.Observed() && !s.takesTicket(in) &&
				!slices.ContainsFunc(in.Args[:ir.ArgData], func(v ir.Value) bool { return moving[v] })
		}
		if slices.ContainsFunc(s.reads, rereads) && !settles(f, loop) {
			waits[loop] = Wait{s.params, !slices.ContainsFunc(s.writes, func(in *ir.Instr) bool { return in.Access.Space == ir.Buffer })}
		}
	}
	return waits
}

// exitSlice is all that decides whether a loop ends, through data, control or memory.
type exitSlice struct {
	f                      *ir.Func
	loop                   *ir.Instr
	params                 []ir.Value
	reads, writes, repeats []*ir.Instr
}

func sliceExits(f *ir.Func, loop *ir.Instr) *exitSlice {
	s := &exitSlice{f: f, loop: loop}
	var reads, writes []*ir.Instr
	runs := make(map[*ir.Instr]ir.Value)
	g, ends := dependences(f, []*ir.Instr{loop}, func(in *ir.Instr, node ir.Value) {
		if runs[in] = node; in.Op != ir.OpStore {
			reads = append(reads, in)
		}
		if changesMemory(f, in) {
			writes = append(writes, in)
		}
	})
	writes = slices.DeleteFunc(writes, func(in *ir.Instr) bool { return addsUnseen(f, loop, in, reads) })
	for _, read := range reads {
		from := slices.Clone(read.Args[:ir.ArgData])
		for _, write := range writes {
			if mayAlias(f, read, write) {
				from = append(append(from, runs[write]), write.Args...)
			}
		}
		for _, v := range read.Results {
			g[v] = slices.Clip(from)
		}
	}
	// What comes from outside is the same in every iteration, and has no sources in g.
	decides := g.reach([]ir.Value{ends[loop]})
	s.params = slices.DeleteFunc(slices.Clone(loop.Params), func(v ir.Value) bool { return !decides[v] })
	s.reads = slices.DeleteFunc(reads, func(in *ir.Instr) bool {
		return !slices.ContainsFunc(in.Results, func(v ir.Value) bool { return decides[v] })
	})
	s.writes = slices.DeleteFunc(writes, func(write *ir.Instr) bool {
		return !slices.ContainsFunc(s.reads, func(read *ir.Instr) bool { return mayAlias(f, read, write) })
	})
	ir.Walk(loop.Body, func(in *ir.Instr) {
		if in.Op == ir.OpRepeat && in.Target == loop {
			s.repeats = append(s.repeats, in)
		}
	})
	return s
}

// changesMemory is false of the atomics by which GLSL and HLSL read, such as adding zero.
func changesMemory(f *ir.Func, in *ir.Instr) bool {
	if in.Op != ir.OpAtomic {
		return in.Op == ir.OpStore
	}
	op := ir.Op(in.Imm)
	operand, known := f.Constant(in.Args[ir.ArgData])
	return !known || operand != 0 || op != ir.OpAdd && op != ir.OpOr && op != ir.OpXor && op != ir.OpUMax
}

// addsUnseen reports whether in adds only to bits that a loop masks off, as in atomicAdd(x, 2) & 1.
func addsUnseen(f *ir.Func, loop, in *ir.Instr, reads []*ir.Instr) bool {
	if in.Op != ir.OpAtomic || ir.Op(in.Imm) != ir.OpAdd ||
		slices.ContainsFunc(reads, func(other *ir.Instr) bool { return other != in && mayAlias(f, in, other) }) {
		return false
	}
	step, unseen := f.Constant(in.Args[ir.ArgData])
	ir.Walk(loop.Body, func(use *ir.Instr) {
		if leaves := use.Op == ir.OpExit && use.Target == loop; !leaves && slices.Contains(use.Args, in.Result()) {
			mask, known := f.Constant(use.Args[len(use.Args)-1])
			unseen = unseen && use.Op == ir.OpAnd && known && mask < step&-step
		}
	})
	return unseen
}

// mayAlias takes different regions to be different memory.
func mayAlias(f *ir.Func, a, b *ir.Instr) bool {
	first, knowsFirst := f.Constant(a.Args[ir.ArgRegion])
	second, knowsSecond := f.Constant(b.Args[ir.ArgRegion])
	if a.Access.Space != b.Access.Space || knowsFirst && knowsSecond && first != second {
		return false
	}
	precedes := func(x, y *ir.Instr) bool {
		at, known := f.ConstantAddress(x)
		return known && at+uint64(x.Elements())*uint64(x.Access.Size) <= uint64(y.Access.Disp)
	}
	return !knowsFirst || !knowsSecond || !precedes(a, b) && !precedes(b, a)
}

// takesTicket reports whether in adds to a counter, and nothing in the loop takes that back.
// An amount that the loop carries may be one on arrival, and zero from then on.
func (s *exitSlice) takesTicket(in *ir.Instr) bool {
	op := ir.Op(in.Imm)
	return in.Op == ir.OpAtomic && (op == ir.OpAdd || op == ir.OpFAdd) && slices.Contains(s.writes, in) &&
		!slices.Contains(s.loop.Params, in.Args[ir.ArgData]) &&
		!slices.ContainsFunc(s.writes, func(other *ir.Instr) bool { return other != in && mayAlias(s.f, in, other) })
}

// moving returns the values that follow from a ticket, or from a parameter that no iteration leaves as it was.
func (s *exitSlice) moving() map[ir.Value]bool {
	uses, copies := make(graph), make(graph)
	eachFlow(s.loop.Body, func(from, to ir.Value) { uses[from] = append(uses[from], to) })
	var results []ir.Value
	for _, in := range s.reads {
		results = append(results, in.Results...)
	}
	read := uses.reach(results)
	eachFlow(s.loop.Body, func(from, to ir.Value) {
		def := s.f.Def(to)
		// A look-back steps past the flags that it has found set, which may be none.
		steps := (def.Op == ir.OpAdd || def.Op == ir.OpSub) && slices.ContainsFunc(def.Args, func(v ir.Value) bool { return v != from && read[v] })
		if steps || def.Op.IsConstruct() || def.Op == ir.OpSelect {
			copies[from] = append(copies[from], to)
		}
	})
	var origins []ir.Value
	for _, v := range s.params {
		if !copies.reach(slices.Clone(copies[v]))[v] {
			origins = append(origins, v)
		}
	}
	for _, in := range s.reads {
		if s.takesTicket(in) {
			origins = append(origins, in.Result())
		}
		for _, v := range in.Args[:ir.ArgData] {
			uses[v] = append(uses[v], in.Results...)
		}
	}
	return uses.reach(origins)
}
