package debug

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// A query asks about what came before a moment of a workgroup. One run answers any
// number of them, each of which keeps only its latest match.
type query struct {
	who    Invocation
	before moment
	// see is shown each event before that moment.
	see func(*Event)
	// done takes the answer, and may ask more.
	done func()
}

// answer runs a workgroup as far as its queries need.
func (r *Replay) answer(group uint64, queries []*query) {
	var end uint64
	for _, q := range queries {
		end = max(end, q.before.time)
	}
	for e := range r.events(group, group+1) {
		if e.Time > end {
			break
		}
		for _, q := range queries {
			if e.Time <= q.before.time {
				q.see(e)
			}
		}
	}
}

// mostAccesses bounds those that are followed of one run of a site.
const mostAccesses = 16

// siteRun is what an invocation did the last time that it ran a marked site.
type siteRun struct {
	accesses []access
	more     bool
	reached  bool
}

func (run *siteRun) see(r *Replay, e *Event, site ir.SiteID, index uint32) {
	if e.Site != site {
		return
	}
	switch lane, active := e.lane(index); {
	case !active:
	case r.IsMarker(e.Instr):
		*run = siteRun{accesses: run.accesses[:0], reached: true}
	case !e.Op.IsAccess(), e.Op == ir.OpStore && r.Marks[site].Kind == lower.Read:
	case len(run.accesses) == mostAccesses:
		run.more = true
	default:
		run.accesses = append(run.accesses, e.access(lane))
	}
}

// writers finds the stores whose values a span holds.
type writers struct {
	span span
	// latest holds them in order. Each has some byte that no later one covers whole.
	latest []access

	// A loop is folded by passing over its stores: earlier is the last from
	// elsewhere, and repeats counts those since.
	folds   func(ir.SiteID) bool
	earlier *access
	repeats uint64
}

func (w *writers) see(r *Replay, e *Event, q *query) {
	note := func(lane uint32) {
		if !(moment{e.Time, e.invocation(lane).Index}).before(q.before) {
			return
		}
		a := e.access(lane)
		covered := r.spanOfAccess(&a)
		w.latest = append(slices.DeleteFunc(w.latest, func(old access) bool {
			s := r.spanOfAccess(&old)
			return max(s.start, w.span.start) >= covered.start && min(s.end, w.span.end) <= covered.end
		}), a)
		if len(w.latest) > mostAccesses {
			w.latest = w.latest[1:]
		}
		if w.repeats++; w.folds != nil && !w.folds(e.Site) {
			w.earlier, w.repeats = new(a), 0
		}
	}
	switch isStore := e.Op == ir.OpStore || e.Op == ir.OpAtomic; {
	case w.span.space != ir.Private:
		if isStore {
			r.eachTouching(e, w.span, note)
		}
	case e.Op == ir.OpReset && ir.RegionID(e.Imm) == w.span.region:
		if _, active := e.lane(q.who.Index); active {
			w.latest, w.earlier, w.repeats = nil, nil, 0
		}
	case isStore && e.Access.Space == ir.Private && ir.RegionID(e.Get(e.Args[ir.ArgRegion], 0)) == w.span.region:
		if lane, active := e.lane(q.who.Index); active {
			if region, address := e.Address(lane); w.span.overlaps(r.spanOf(ir.Private, region, address, Size(e.Instr))) {
				note(lane)
			}
		}
	}
}

// A search looks for the last workgroup before end that stores to a span of a buffer.
type search struct {
	span span
	end  uint64
	// The stores of the SPIR-V instruction passOver, unless that is zero, are only counted.
	passOver int
	done     func(*search)

	found        bool
	first, group uint64 // the first and the last that store
	repeats      uint64
}

// search runs the dispatch as far as the searches need.
func (r *Replay) search(searches []*search) {
	var end uint64
	for _, s := range searches {
		end = max(end, s.end)
	}
	for e := range r.stores(end) {
		for _, s := range searches {
			if e.Group >= s.end {
				continue
			}
			r.plain.eachTouching(e, s.span, func(uint32) {
				if s.repeats++; r.plain.Func.Sites[e.Site].Instruction != s.passOver {
					if !s.found {
						s.first = e.Group
					}
					s.found, s.group, s.repeats = true, e.Group, 0
				}
			})
		}
	}
}

// exchange finds the invocations that a subgroup operation took its operands from.
type exchange struct {
	shuffled uint32 // the lane that the latest OpShuffle read
	sources  []uint32
}

func (x *exchange) see(r *Replay, e *Event, site ir.SiteID, index uint32) {
	lane, active := e.lane(index)
	if !active {
		return
	}
	size, kind := r.Func.SubgroupSize, r.Marks[site].Kind
	if e.Op == ir.OpShuffle {
		x.shuffled = uint32(e.Get(e.Args[1], lane))
	} else if e.Site == site && r.IsMarker(e.Instr) {
		x.sources = x.sources[:0]
		for _, l := range e.Lanes() {
			other := e.invocation(l).Index
			if other/size == index/size && (kind == lower.Reduce || kind == lower.Scan && other <= index || kind == lower.Shuffle && other%size == x.shuffled) {
				x.sources = append(x.sources, other)
			}
		}
	}
}
