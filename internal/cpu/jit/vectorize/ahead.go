package vectorize

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// When each lane walks along a row of its own, as in a dot product or a sparse
// matrix, a load is a gather in every iteration. Several words from each lane,
// transposed, cost little more than one. So such a load reads ahead into a queue,
// and the next iterations take whole vectors from that.
//
// The queue stays right because lanes only leave a loop, those that stay run the
// load once an iteration, and nothing in the loop writes the memory or orders
// another invocation's write. Where the words ahead are out of bounds the load
// runs as usual, so it faults only as it would have.

const (
	// The words that a lane reads at once: half a cache line, or fewer in a loop
	// that lanes leave at different times, as such rows are often short.
	wordsAhead       = 8
	raggedWordsAhead = 4
	// maxQueues bounds the loads of one loop that read ahead.
	maxQueues = 4
	// minWalkPitch is the least distance between lanes, in bytes, at which they are in different rows.
	minWalkPitch = 16
)

// walk is a load whose address advances by its own size in each iteration.
type walk struct {
	load  *ir.Instr
	bound ir.Value // if not zero, the index advances only until it is this
}

// queue holds the words that a walk has read ahead, as vectors in the order of use.
type queue struct {
	walk
	words int // for each lane
	start mir.Mem
	next  mir.Reg // a variable: the offset of the first unused vector
}

// findWalks returns the loads of a loop that are worth reading ahead.
func (c *compiler) findWalks(loop *ir.Instr) (walks []walk) {
	last := loop.Body[len(loop.Body)-1]
	if c.contents(loop.Body...).loops || last.Op != ir.OpRepeat || last.Target != loop || len(c.constructs[loop].repeats) != 1 {
		return nil
	}
	var written []ir.Space
	orders := false
	ir.Walk(loop.Body, func(in *ir.Instr) {
		orders = orders || in.Op == ir.OpBarrier || in.Op == ir.OpFence || in.Op.IsAccess() && in.Access.Observed()
		if in.Op == ir.OpStore {
			written = append(written, in.Access.Space)
		}
	})
	if orders {
		return nil
	}
	steps := c.findSteps(loop)
	for _, in := range loop.Body {
		if in.Op == ir.OpLoad && len(walks) < maxQueues && !slices.Contains(written, in.Access.Space) && c.spansRows(in) {
			if w, ok := c.walkOf(in, steps); ok {
				walks = append(walks, w)
			}
		}
	}
	return walks
}

// spansRows guesses whether the lanes of a load are far apart.
func (c *compiler) spansRows(load *ir.Instr) bool {
	index, offset := load.Args[ir.ArgIndex], load.Args[ir.ArgOffset]
	return c.erratic[index] || c.erratic[offset] ||
		c.spread(index, maxSpreadDepth)*uint64(load.Access.Stride)+c.spread(offset, maxSpreadDepth) >= minWalkPitch
}

func (c *compiler) walkOf(load *ir.Instr, steps steps) (walk, bool) {
	w, a := walk{load: load}, load.Access
	bytes, index := len(load.Results)*int(a.Size), load.Args[ir.ArgIndex]
	if _, fixed := c.f.Constant(load.Args[ir.ArgRegion]); !fixed || a.Space == ir.Private || a.Size != 4 || bytes > 8 {
		return w, false
	}
	if def := c.f.Def(index); def.Op == ir.OpUMin && steps.get(index) == irregular { // WebGPU's clamp
		if index, w.bound = def.Args[0], def.Args[1]; steps.get(index) == 0 {
			index, w.bound = w.bound, index
		}
		if steps.get(w.bound) != 0 || steps.get(index) != 1 {
			return w, false
		}
	}
	indexStep, offsetStep := steps.get(index), steps.get(load.Args[ir.ArgOffset])
	return w, indexStep != irregular && offsetStep != irregular && indexStep*int64(a.Stride)+offsetStep == int64(bytes)
}

// steps gives what each iteration adds to the values of a loop, modulo 2³². It is
// zero for those from outside.
type steps struct{ *notes }

const (
	irregular = -1 // the step of a value that has no constant one up to maxStep
	maxStep   = 8
)

func (s steps) get(v ir.Value) int64 { return int64(s.notes.get(v)) }

func (s steps) set(v ir.Value, step int64) {
	if step < 0 || step > maxStep {
		step = irregular
	}
	s.notes.set(v, int32(step))
}

// findSteps covers the parameters of a loop, and what its body defines outside any construct.
func (c *compiler) findSteps(loop *ir.Instr) steps {
	s := steps{c.notes.cleared(c.f)}
	for i, p := range loop.Params {
		s.set(p, irregular)
		if v := c.step(loop, i); v != 0 {
			if step, known := c.f.Constant(v); known && c.f.Type(p) == ir.B32 {
				s.set(p, int64(step))
			}
		}
	}
	for _, in := range loop.Body {
		for _, v := range in.Results {
			s.set(v, c.stepOf(in, s))
		}
	}
	return s
}

func (c *compiler) stepOf(in *ir.Instr, s steps) int64 {
	switch {
	case !in.Op.IsArithmetic() || slices.ContainsFunc(in.Args, func(v ir.Value) bool { return s.get(v) == irregular }):
		return irregular
	case !slices.ContainsFunc(in.Args, func(v ir.Value) bool { return s.get(v) != 0 }):
		return 0
	case !isLinear(in.Op):
		return irregular
	}
	x, y := uint32(s.get(in.Args[0])), uint32(s.get(in.Args[1]))
	if in.Op == ir.OpMul || in.Op == ir.OpShl {
		factor, known := c.f.Constant(in.Args[1])
		if !known {
			return irregular
		}
		y = uint32(factor)
	}
	return int64(eval(in.Op, x, y))
}

// openQueues comes just before a loop, and gives each of its walks an empty queue.
// Only innermost loops have any, so all loops share their memory.
func (c *compiler) openQueues(fr *frame) {
	fr.queues = nil
	if c.kernel.Coroutines > 0 || c.wave.size < c.Width {
		return
	}
	for n, w := range c.findWalks(fr.in) {
		if n == len(c.queueHomes) {
			c.queueHomes = append(c.queueHomes, field(c.reserve(4*wordsAhead*MaxLanes)))
		}
		q := queue{walk: w, words: wordsAhead, start: c.queueHomes[n], next: c.Variable(mir.Scalar)}
		if fr.split {
			q.words = raggedWordsAhead
		}
		c.Assign(q.next, c.queueEnd(&q))
		fr.queues = append(fr.queues, q)
	}
}

func (c *compiler) queueEnd(q *queue) target.Operand {
	return target.I(int32(4 * q.words * c.wave.size))
}

// queueOf returns the queue of a load, or nil.
func (c *compiler) queueOf(a *access) *queue {
	if len(c.frames) == 0 || a.isUniform() {
		return nil
	}
	queues := c.innermost().queues
	if i := slices.IndexFunc(queues, func(q queue) bool { return q.load == a.in }); i >= 0 {
		return &queues[i]
	}
	return nil
}

// dequeue builds the path that takes a load's words from its queue, and returns
// where that goes if the queue is empty and cannot be filled.
func (c *compiler) dequeue(a *access, q *queue) (unfilled mir.Label) {
	unfilled, filled := c.NewLabel(), c.NewLabel()
	c.Bind(q.next)
	c.Branch(test(ir.OpNe, target.R(q.next), c.queueEnd(q)), filled)
	c.refill(*a, q, unfilled)
	c.Assign(q.next, target.I(0))
	c.Place(filled)
	c.Bind(q.next)
	taken := int32(a.bytes * c.wave.size)
	c.Update(q.next, func() mir.Reg { return c.Scalar(ir.OpAdd, 4, target.R(q.next), target.I(taken)) })
	c.Bind(q.next)
	words := make([][]word, a.bytes/4)
	for k := range words {
		words[k] = c.eachPart(func(part int) word {
			return inVector(c.loadVector(c.inQueue(q, k, part).Indexed(q.next, 0).Plus(-taken)))
		})
	}
	c.deliver(a, words)
	return unfilled
}

func (c *compiler) inQueue(q *queue, k, part int) mir.Mem {
	return q.start.Plus(int32(4 * (k*c.wave.size + part*c.Width)))
}

// refill reads the words of a and those after them into q, or else goes to unfilled.
func (c *compiler) refill(a access, q *queue, unfilled mir.Label) {
	if q.bound != 0 {
		later := constant(uint32(4*q.words/a.bytes - 1))
		clamped := make([]mask, c.wave.parts)
		for part, index := range a.index {
			room := c.binary(ir.OpSub, c.word(q.bound, 0, part), index)
			clamped[part] = c.and(c.active[part], c.compare(ir.OpULt, room, later))
		}
		c.branchOnLanes(clamped, true, unfilled)
	}
	a.bytes, a.slow = 4*q.words, unfilled
	a.Flags &^= ir.InBounds
	places, ok := c.placeAffine(&a, c.active, func() mir.Label { return unfilled })
	if !ok {
		places = c.confined(&a)
	}
	for part := range places {
		for k := 0; k < q.words && places[part].lanes != 0; k += 4 {
			for i, x := range c.loadTransposed(&places[part], int32(4*k)) {
				c.Store(c.inQueue(q, k+i, part), x)
			}
		}
	}
}
