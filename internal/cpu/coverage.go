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

// guardEdges makes each mark of an edge depend on its flag, and drops those that an earlier one makes needless.
func guardEdges(f *ir.Func) {
	region := slices.IndexFunc(f.Regions, func(r ir.Region) bool { return r.Name == lower.EdgeTaken })
	if region < 0 {
		return
	}
	b, marked := ir.NewBuilder(f), make(map[[2]ir.Value]bool) // by the arguments of marks in scope
	flags := ir.Address{Region: b.U32(uint32(region)), Index: b.U32(0), Offset: b.U32(0)}
	var guard func(body []*ir.Instr) []*ir.Instr
	guard = func(body []*ir.Instr) []*ir.Instr {
		return b.Nested(func() {
			for _, in := range body {
				if in.Op.IsConstruct() {
					in.Body, in.Else = guard(in.Body), guard(in.Else)
				} else if in.Op == ir.OpCheck && f.Checks[in.Imm] == (ir.Check{Kind: ir.Trap, Message: lower.EdgeTaken}) {
					key := [2]ir.Value(in.Args)
					if marked[key] {
						continue
					}
					marked[key] = true
					defer delete(marked, key)
					edge, _ := f.Constant(in.Args[1])
					b.Site = in.Site
					flag := b.Load(ir.Access{Size: 4, Disp: 4 * uint32(edge)}, flags, 1)[0]
					in.Args[0] = b.Op(ir.OpAnd, in.Args[0], b.Op(ir.OpEq, flag, b.U32(0)))
				}
				b.Body = append(b.Body, in)
			}
		})
	}
	f.Body = guard(f.Body)
}
