package cpu

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Code calls the host the first time that it takes each edge of a branch, and sets no
// flag itself: threads then only read the flags, and share their cache lines for free.

// Coverage hears of what has run. The public type of the same name implements it.
type Coverage interface {
	Add([]Point)
	// Generation changes when it has forgotten all that.
	Generation() uint64
}

// edges is which of a variant's have been taken.
type edges struct {
	taken []uint32    // a flag for each of lower.Result.Edges
	told  atomic.Bool // whether the Coverage knows of all those

	mu         sync.Mutex
	generation uint64
	outline    *outline
}

func (p *Pipeline) newEdges(r *lower.Result) *edges {
	e := &edges{taken: make([]uint32, len(r.Edges)), outline: newOutline(p.source.Index, p.source.Function, r.Edges)}
	p.options.Coverage.Add(e.outline.points(nil))
	return e
}

// begin readies a job to record its edges in a region.
func (e *edges) begin(c Coverage, job *engine.Job, region ir.RegionID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if generation := c.Generation(); generation != e.generation {
		e.generation = generation
		clear(e.taken)
		e.told.Store(false)
	}
	if job.Trap = e.take; region != 0 {
		job.Memory[region] = unsafe.Slice((*byte)(unsafe.Pointer(&e.taken[0])), 4*len(e.taken))
	}
}

func (e *edges) take(t *engine.Trap) bool {
	if flag := &e.taken[t.Values[0].At(t.Lanes[0])]; atomic.LoadUint32(flag) == 0 {
		atomic.StoreUint32(flag, 1)
		e.told.Store(false)
	}
	return true
}

// end follows a dispatch that has run a workgroup.
func (e *edges) end(c Coverage) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.told.Swap(true) {
		c.Add(e.outline.points(func(edge int) bool { return atomic.LoadUint32(&e.taken[edge]) != 0 }))
	}
}

// guardEdges makes each mark of an edge depend on its flag, and drops those that an earlier
// one makes needless. Once a branch has gone every way, one scalar test skips all its marks.
func guardEdges(f *ir.Func) {
	if region := slices.IndexFunc(f.Regions, func(r ir.Region) bool { return r.Name == lower.EdgeTaken }); region >= 0 {
		g := edgeGuard{Builder: ir.NewBuilder(f), region: uint32(region), marked: make(map[[2]ir.Value]bool)}
		f.Body = g.body(f.Body)
	}
}

type edgeGuard struct {
	*ir.Builder
	region uint32
	marked map[[2]ir.Value]bool // by the arguments of the marks in scope
}

func (g *edgeGuard) isMark(in *ir.Instr) bool {
	return in.Op == ir.OpCheck && g.F.Checks[in.Imm] == ir.Check{Kind: ir.Trap, Message: lower.EdgeTaken}
}

func (g *edgeGuard) body(body []*ir.Instr) []*ir.Instr {
	return g.Nested(func() {
		var marks []*ir.Instr // of one branch
		for _, in := range body {
			if g.isMark(in) {
				if key := [2]ir.Value(in.Args); !g.marked[key] {
					g.marked[key], marks = true, append(marks, in)
					defer delete(g.marked, key)
				}
				continue
			}
			if len(marks) > 0 && !in.Op.IsArithmetic() {
				g.guard(marks)
				marks = nil
			}
			if in.Op.IsConstruct() {
				in.Body, in.Else = g.body(in.Body), g.body(in.Else)
			}
			g.Body = append(g.Body, in)
		}
		g.guard(marks)
	})
}

func (g *edgeGuard) guard(marks []*ir.Instr) {
	if len(marks) == 0 {
		return
	}
	g.Site = marks[0].Site
	flags := make([]ir.Value, len(marks))
	all := g.U32(1)
	for i, mark := range marks {
		edge, _ := g.F.Constant(mark.Args[1])
		flags[i] = g.Load(ir.Access{Size: 4, Disp: 4 * uint32(edge)}, ir.Address{Region: g.U32(g.region), Index: g.U32(0), Offset: g.U32(0)}, 1)[0]
		all = g.Op(ir.OpAnd, all, flags[i])
	}
	g.If(g.Op(ir.OpEq, all, g.U32(0)), func() {
		for i, mark := range marks {
			if len(marks) > 1 {
				mark.Args[0] = g.Op(ir.OpAnd, mark.Args[0], g.Op(ir.OpEq, flags[i], g.U32(0)))
			}
			g.Body = append(g.Body, mark)
		}
	}, nil)
}
