package debug

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Why is a backward dynamic slice (Korel and Laski, 1988) of data dependences, found on
// demand. Each level of the tree costs two runs of a workgroup: one for what its stores
// read, and one for the stores that they read it from. So memory grows only with the tree.

// Cause is a value, with those that it was computed from.
type Cause struct {
	Values []Value `json:"values,omitempty"`
	// Place and Invocation are those of its store, if it has one.
	*Place
	Invocation string `json:"invocation,omitempty"`
	// Note says where it came from otherwise, or what is left out.
	Note string `json:"note,omitempty"`
	// Repeats counts the stores of a loop, or of many invocations, that are folded into this one.
	Repeats uint64   `json:"repeats,omitempty"`
	Index   bool     `json:"index,omitempty"` // it only chose an element
	Causes  []*Cause `json:"causes,omitempty"`

	parent *Cause
	depth  int
	store  *access
	role   lower.Role // Local unless it is in private memory
}

// slicer grows a tree of causes, breadth first.
type slicer struct {
	*Replay
	root        *Cause
	depth, room int // the limits on levels, and on the values that are yet to be followed
	queries     []*query
	searches    []*search
	firstSearch *search
	followed    map[followedStore]bool
}

type followedStore struct {
	who Invocation
	run uint64
}

// Why explains the value that o has after the given workgroups, to a depth, following at most limit values.
func (r *Replay) Why(o Object, groups Groups, depth, limit int) *Cause {
	s := &slicer{Replay: r, root: &Cause{role: lower.Local}, depth: depth, room: limit, followed: map[followedStore]bool{}}
	root, bytes := s.root, r.spanOfObject(o)
	unwritten := func() {
		root.Values, root.Note = []Value{{o.Name, o.format(memoryAt(0, r.Job.Region(o.region)))}}, "never written"
	}
	if o.space == ir.Buffer {
		s.searchBefore(root, bytes, groups.End, unwritten)
	} else {
		s.findStores(root, bytes, Invocation{Group: groups.First}, endOfTime, unwritten)
	}
	s.grow()
	root.tidy()
	return root
}

// grow answers queries until there are none, or they have cost a few runs of the dispatch.
func (s *slicer) grow() {
	const runs, fewGroups = 3, 1024
	budget := s.cost + runs*s.Job.NumGroups() + fewGroups
	for len(s.queries)+len(s.searches) > 0 && s.ctx.Err() == nil {
		if s.cost >= budget {
			s.room = 0
		}
		if len(s.queries) == 0 {
			searches := s.searches
			s.searches = nil
			s.search(searches)
			for _, each := range searches {
				each.done(each)
			}
			continue
		}
		group := s.queries[0].who.Group
		var now []*query
		s.queries = slices.DeleteFunc(s.queries, func(q *query) bool {
			if q.who.Group == group {
				now = append(now, q)
			}
			return q.who.Group == group
		})
		others := s.queries
		s.queries = nil
		s.answer(group, now)
		for _, q := range now {
			q.done()
		}
		s.queries = append(s.queries, others...) // this workgroup is cheap to run again, so it goes first
	}
}

func (c *Cause) add(index bool) *Cause {
	child := &Cause{parent: c, depth: c.depth + 1, Index: index, role: lower.Local}
	if c.role == lower.Hidden {
		child.depth = c.depth
	}
	c.Causes = append(c.Causes, child)
	return child
}

// searchBefore finds the stores to a buffer in the workgroups before end, or else calls unwritten.
func (s *slicer) searchBefore(c *Cause, bytes span, end uint64, unwritten func()) {
	// A kernel that works in place reads the element that it writes, which the first search has settled.
	if known := s.firstSearch; end == 0 || !s.isWritable(bytes) || known != nil && known.span == bytes && end <= known.first {
		unwritten()
		return
	}
	s.searches = append(s.searches, &search{span: bytes, end: end, done: func(found *search) {
		if s.firstSearch = cmp.Or(s.firstSearch, found); found.found {
			s.findStores(c, bytes, Invocation{Group: found.group}, endOfTime, unwritten)
		} else {
			unwritten()
		}
	}})
}

// findStores makes c the value that some bytes held at a moment, or else calls unwritten.
func (s *slicer) findStores(c *Cause, bytes span, who Invocation, before moment, unwritten func()) {
	if bytes.space == ir.Buffer && !s.isWritable(bytes) {
		unwritten()
		return
	}
	w := &writers{span: bytes}
	var rewrites []ir.SiteID // the sites by which c's ancestors wrote the same bytes
	for a := c.parent; a != nil; a = a.parent {
		if a.store != nil && s.spanOfAccess(a.store).overlaps(bytes) && (bytes.space != ir.Private || a.store.who == who) {
			rewrites = append(rewrites, a.store.Site)
		}
	}
	if len(rewrites) > 0 {
		loop := s.sites[rewrites[0]].loop
		w.folds = func(site ir.SiteID) bool {
			return site == rewrites[0] || loop != nil && loop.has(s.sites[site].position)
		}
	}
	q := &query{who: who, before: before}
	q.see = func(e *Event) { w.see(s.Replay, e, q) }
	q.done = func() {
		isRewrite := len(w.latest) == 1 && slices.Contains(rewrites, w.latest[0].Site)
		mayGoOn := bytes.space == ir.Buffer && w.earlier == nil && who.Group > 0 // in earlier workgroups
		switch {
		case len(w.latest) == 0 && bytes.space == ir.Buffer:
			s.searchBefore(c, bytes, who.Group, unwritten)
		case len(w.latest) == 0:
			unwritten()
		case len(w.latest) > 1:
			c.Note = "set in parts"
			for i := range w.latest {
				s.explain(c.add(false), &w.latest[i], &bytes)
			}
		case isRewrite && (w.repeats > 1 || mayGoOn):
			s.fold(c, w)
		default:
			s.explain(c, &w.latest[0], &bytes)
		}
	}
	s.queries = append(s.queries, q)
}

// fold makes c stand for all the earlier trips of a loop, with the value from before them as its cause.
func (s *slicer) fold(c *Cause, w *writers) {
	last := &w.latest[0]
	s.describe(c, last, &w.span)
	c.role, c.Repeats = lower.Local, w.repeats
	switch {
	case w.earlier != nil:
		s.explain(c.add(false), w.earlier, &w.span)
	case w.span.space == ir.Buffer && last.who.Group > 0:
		instruction := s.Func.Sites[last.Site].Instruction
		s.searches = append(s.searches, &search{span: w.span, end: last.who.Group, passOver: instruction, done: func(found *search) {
			if c.Repeats += found.repeats; found.found {
				start := c.add(false)
				s.findStores(start, w.span, Invocation{Group: found.group}, endOfTime, func() { start.Note = "…" })
			}
		}})
	}
}

func (s *slicer) describe(c *Cause, store *access, within *span) {
	c.store, c.Values = store, s.values(store, store.bytesWritten(), within)
	if store.Access.Space == ir.Private {
		c.role = s.Variables[store.region].Role
	}
	if c.role == lower.BuiltIn || c.role == lower.Input {
		c.Note, c.role = "built-in", lower.BuiltIn
		return
	}
	c.Place, c.Invocation = new(s.placeOf(store.Site)), s.Name(store.who)
}

// explain makes c a store, and asks what that was computed from.
func (s *slicer) explain(c *Cause, store *access, within *span) {
	s.describe(c, store, within)
	mark, key := s.Marks[store.Site], followedStore{store.who, store.run}
	switch {
	case len(mark.Uses) == 0 && store.Op != ir.OpAtomic:
		return
	case s.followed[key]:
		c.Note = noteRepeated
		return
	case c.depth >= s.depth || s.room <= 0:
		c.Note = "…"
		return
	}
	s.followed[key] = true
	if store.Op == ir.OpAtomic {
		s.follow(c.add(false), store)
	}
	if mark.Kind < lower.Shuffle {
		s.askUses(c, mark.Uses, store.who, store.moment())
		return
	}
	var x exchange
	s.queries = append(s.queries, &query{who: store.who, before: store.moment(),
		see: func(e *Event) { x.see(s.Replay, e, store.Site, store.who.Index) },
		done: func() {
			const shown = 3
			for _, index := range x.sources[:min(len(x.sources), shown)] {
				s.askUses(c, mark.Uses, Invocation{store.who.Group, index}, store.moment())
			}
			if more := len(x.sources) - shown; more > 0 {
				c.add(false).Note = fmt.Sprintf("… and %d more lanes", more)
			}
		},
	})
}

const noteRepeated = "explained elsewhere"

func (s *slicer) askUses(c *Cause, uses []lower.Use, who Invocation, before moment) {
	for _, use := range uses {
		if use.Index && s.root.store != nil && who != s.root.store.who {
			continue // the names of elements say enough
		}
		holder, run := c.add(use.Index), new(siteRun)
		holder.role = lower.Hidden
		s.queries = append(s.queries, &query{who: who, before: before,
			see:  func(e *Event) { run.see(s.Replay, e, use.Site, who.Index) },
			done: func() { s.takeRun(holder, run) },
		})
	}
	if len(uses) == lower.MostUses {
		c.add(false).Note = "… and perhaps more"
	}
}

// takeRun gives holder a cause for each access of a run.
func (s *slicer) takeRun(holder *Cause, run *siteRun) {
	for i := range run.accesses {
		a := &run.accesses[i]
		if slices.ContainsFunc(run.accesses[:i], func(b access) bool { return b.region == a.region && b.address == a.address }) {
			continue
		}
		if s.room < -mostAccesses { // until then the leaves are shown, but not followed
			holder.add(false).Note = "…"
			return
		}
		if s.room--; a.Op == ir.OpStore {
			s.explain(holder.add(false), a, nil)
		} else {
			s.follow(holder.add(false), a)
		}
	}
	switch {
	case run.more:
		holder.add(false).Note = "… and more elements"
	case run.reached && len(run.accesses) == 0:
		holder.add(false).Note = "zero, from a read out of bounds"
	}
}

// follow makes c the value that an access read.
func (s *slicer) follow(c *Cause, load *access) {
	bytes := s.spanOfAccess(load)
	if c.Values = s.values(load, load.bytesRead(), nil); load.Access.Space == ir.Private {
		c.role = s.Variables[load.region].Role
	}
	if bytes.start == bytes.end {
		c.Note = "out of bounds"
		return
	}
	s.findStores(c, bytes, load.who, load.moment(), func() {
		if c.Note = "never written"; bytes.space == ir.Buffer {
			c.Note = "input"
		}
	})
}
