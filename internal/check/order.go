package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// This file follows "Synchronizes-With", "Inter-Thread-Happens-Before" and
// "Availability and Visibility" in the memory model appendix of the Vulkan
// specification. It is lenient in one way: any invocation may make available
// the writes that happen before it, and make them visible to the rest of its
// workgroup, even if the other link of that chain is missing.

// view is what an invocation knows of the accesses to one storage class.
type view struct {
	happened *clock
	// The rest are by the scope of a memory domain, less one.
	available     [ir.ScopeDevice]*clock
	seen          [ir.ScopeDevice]*clock // happened, at the last visibility operation
	seenAvailable [ir.ScopeDevice]*clock // available, at the same
}

func (v *view) join(other *view) {
	v.happened = v.happened.join(other.happened)
	for i := range v.available {
		v.available[i] = v.available[i].join(other.available[i])
		v.seen[i] = v.seen[i].join(other.seen[i])
		v.seenAvailable[i] = v.seenAvailable[i].join(other.seenAvailable[i])
	}
}

// clockFor returns the accesses of kind x that are location-ordered before the
// viewer's next one, of kind y, among those of invocations that are so far apart from it.
func (v *view) clockFor(x, y *kind, apart ir.Scope) *clock {
	unavailable, blind := x.scope < apart, y.reads && y.scope < apart
	switch {
	case x.private || y.private:
		return nil
	case !x.writes || !unavailable && !blind:
		return v.happened
	case !blind:
		return v.available[apart-1]
	case !unavailable:
		return v.seen[apart-1]
	}
	return v.seenAvailable[apart-1]
}

// agent is the state of any number of invocations that have synchronised alike.
// It is copied to be changed.
type agent struct {
	view
	flushed  [ir.ScopeDevice]uint32 // the time of its own last availability operation, by scope less one
	releases []release              // the latest fence of each scope and set of classes
	pending  []message              // received, but not acquired
}

// release is what an invocation knew at a release operation. Its own accesses
// are left out of the view until that is sent, so that many can share it.
type release struct {
	scope   ir.Scope
	classes ir.Classes
	time    uint32
	flushed [ir.ScopeDevice]uint32
	view    view
}

// message is the releases that any invocation in one instance of a scope can acquire.
type message struct {
	audience audience
	via      ir.Classes // of the atomic that brought it, or all if a barrier did
	view     view
}

// audience is an instance of a scope. What the scope does not need is zero.
type audience struct {
	scope    ir.Scope
	group    uint64
	subgroup uint32
}

const allClasses = ir.ClassBuffer | ir.ClassWorkgroup | ir.ClassImage

// location is the place of an atomic object.
type location struct {
	memory  *memory
	address uint64
}

// order tracks happens-before for one storage class, in the workgroups of one thread.
type order struct {
	*plan
	class ir.Classes
	depth int      // of clocks
	limit ir.Scope // the widest that the class is shared in

	group  uint64
	now    uint32
	agents []*agent  // by local index
	box    []message // of the last barrier, kept for its capacity

	// These hold the release sequence of each atomic object: for all workgroups
	// if it and the class are both shared by them, else for this one.
	lasting, passing map[location][]message
}

func newOrder(p *plan, class ir.Classes, groups uint64) *order {
	o := &order{
		plan: p, class: class, depth: clockDepth(groups), limit: ir.ScopeDevice,
		agents:  make([]*agent, p.f.Invocations()),
		lasting: make(map[location][]message), passing: make(map[location][]message),
	}
	if class == ir.ClassWorkgroup {
		o.depth, o.limit = 0, ir.ScopeWorkgroup
	}
	return o
}

func (o *order) start(group uint64) {
	o.group = group
	clear(o.passing)
	fresh := new(agent)
	for i := range o.agents {
		o.agents[i] = fresh
	}
}

func (o *order) audience(scope ir.Scope, invocation uint32) audience {
	a := audience{scope: scope}
	if scope < ir.ScopeDevice {
		a.group = o.group
	}
	if scope < ir.ScopeWorkgroup {
		a.subgroup = invocation / o.f.SubgroupSize
	}
	return a
}

// does reports whether a has the given semantics for this class.
func (o *order) does(a *ir.Access, s ir.Semantics) bool {
	return o.semantics(a)&s != 0 && a.Classes&o.class != 0 && a.Scope > ir.ScopeInvocation
}

// release returns the release operation of a, if there is one, at the present time.
func (o *order) release(g *agent, a *ir.Access) (release, bool) {
	if !o.does(a, ir.Release) {
		return release{}, false
	}
	if o.does(a, ir.MakeAvailable) {
		for i := range a.Scope {
			g.flushed[i], g.available[i] = o.now, g.available[i].join(g.happened)
		}
	}
	return release{a.Scope, a.Classes, o.now, g.flushed, g.view}, true
}

// releaseFence remembers the release of a, for later atomics and barriers to send.
func (o *order) releaseFence(g *agent, a *ir.Access) {
	r, ok := o.release(g, a)
	if !ok {
		return
	}
	kept := []release{r}
	for _, old := range g.releases {
		if old.scope > r.scope || old.classes&^r.classes != 0 {
			kept = append(kept, old)
		}
	}
	g.releases = kept
}

// send adds the release r of who to box, for each scope up to limit that it can be acquired in.
func (o *order) send(box []message, r *release, who invocations, limit ir.Scope) []message {
	v := r.view
	v.happened = v.happened.join(newClock(o.depth, who, r.time))
	for i, time := range r.flushed {
		v.available[i] = v.available[i].join(newClock(o.depth, who, time))
	}
	limit = min(limit, r.scope, o.limit)
	for scope := ir.ScopeSubgroup; scope <= limit; scope++ {
		if o.acquires>>scope&1 == 0 && (scope < limit || o.acquires>>scope == 0) {
			continue
		}
		if scope == ir.ScopeDevice { // no chain of visibility leaves its workgroup
			v = view{happened: v.happened, available: v.available}
		}
		box = deliver(box, &message{o.audience(scope, who.first), allClasses, v})
	}
	return box
}

// deliver adds m to box, in place.
func deliver(box []message, m *message) []message {
	for i := len(box) - 1; i >= 0; i-- {
		if box[i].audience == m.audience && box[i].via == m.via {
			box[i].view.join(&m.view)
			return box
		}
	}
	return append(box, *m)
}

// receive takes what in box is meant for an invocation, within scope limit. What
// is within scope acquired takes effect, and the rest waits for a fence.
func (o *order) receive(g *agent, invocation uint32, box []message, via ir.Classes, limit, acquired ir.Scope) {
	owned := false
	for i := range box {
		switch m := &box[i]; {
		case m.audience.scope > limit || m.audience != o.audience(m.audience.scope, invocation):
		case m.audience.scope <= acquired:
			g.join(&m.view)
		default:
			if !owned {
				g.pending, owned = slices.Clone(g.pending), true
			}
			g.pending = deliver(g.pending, &message{m.audience, via, m.view})
		}
	}
}

func (o *order) acquireFence(g *agent, a *ir.Access) {
	if !o.does(a, ir.Acquire) {
		return
	}
	var kept []message
	for _, m := range g.pending {
		if m.audience.scope <= a.Scope && m.via&a.Classes != 0 {
			g.join(&m.view)
		} else {
			kept = append(kept, m)
		}
	}
	g.pending = kept
	o.makeVisible(g, a)
}

func (o *order) makeVisible(g *agent, a *ir.Access) {
	if o.does(a, ir.MakeVisible) {
		for i := range a.Scope {
			g.seen[i], g.seenAvailable[i] = g.happened, g.available[i]
		}
	}
}

// cohorts calls change with a copy of the agent of each run of invocations that
// share one, which also share a subgroup if bySubgroup is set.
func (o *order) cohorts(base uint32, lanes []uint32, bySubgroup bool, change func(*agent, invocations)) {
	for len(lanes) > 0 {
		who := invocations{o.group, base + lanes[0], base + lanes[0] + 1}
		old := o.agents[who.first]
		for lanes = lanes[1:]; len(lanes) > 0 && base+lanes[0] == who.end && o.agents[who.end] == old; lanes = lanes[1:] {
			if bySubgroup && who.end&(o.f.SubgroupSize-1) == 0 {
				break
			}
			who.end++
		}
		g := *old
		change(&g, who)
		for i := who.first; i < who.end; i++ {
			o.agents[i] = &g
		}
	}
}

func (o *order) fence(a *ir.Access, base uint32, lanes []uint32) {
	if !o.does(a, ir.Acquire|ir.Release) {
		return
	}
	o.now++
	o.cohorts(base, lanes, false, func(g *agent, _ invocations) {
		o.acquireFence(g, a)
		o.releaseFence(g, a)
	})
}

// barrier passes every release that the lanes have made to all of them within
// its execution scope. Unless the check is strict, it acquires them too, whatever its semantics.
func (o *order) barrier(in *ir.Instr, base uint32, lanes []uint32) {
	a, scope := in.Access, executionScope(in)
	bySubgroup := o.acquires&(1<<ir.ScopeSubgroup) != 0 || o.releasesToSubgroup
	acquired := scope
	if o.options.Strict {
		acquired = ir.ScopeInvocation
	}
	o.now++
	box := o.box[:0]
	o.cohorts(base, lanes, bySubgroup, func(g *agent, who invocations) {
		o.acquireFence(g, a)
		o.releaseFence(g, a)
		for i := range g.releases {
			box = o.send(box, &g.releases[i], who, scope)
		}
	})
	o.cohorts(base, lanes, bySubgroup, func(g *agent, who invocations) {
		o.receive(g, who.first, box, allClasses, scope, acquired)
		o.acquireFence(g, a)
	})
	o.box = box
}

func (o *order) sequences(at location) map[location][]message {
	if at.memory.local || o.limit < ir.ScopeDevice {
		return o.passing
	}
	return o.lasting
}

// overwrite ends the release sequences of the objects that a plain store touches.
func (o *order) overwrite(at location, size uint32) {
	sequences, end := o.sequences(at), at.address+uint64(size)
	for at.address &^= 3; at.address < end && len(sequences) > 0; at.address += 4 {
		delete(sequences, at)
	}
}

// atomicRead does what an invocation's atomic read of an object of class via does to order.
func (o *order) atomicRead(a *ir.Access, via ir.Classes, at location, invocation uint32) {
	box := o.sequences(at)[at]
	if len(box) == 0 && !o.does(a, ir.MakeVisible) {
		return
	}
	acquired := ir.ScopeInvocation
	if o.does(a, ir.Acquire) {
		acquired = a.Scope
	}
	g := *o.agents[invocation]
	o.receive(&g, invocation, box, via, a.Scope, acquired)
	o.makeVisible(&g, a)
	o.agents[invocation] = &g
}

// atomicWrite is the same for a write, which continues the release sequence only if it also reads.
func (o *order) atomicWrite(a *ir.Access, k *kind, at location, invocation uint32) {
	sequences, g := o.sequences(at), o.agents[invocation]
	if !k.reads {
		delete(sequences, at)
	}
	if len(g.releases) == 0 && !o.does(a, ir.Release) {
		return
	}
	box := slices.DeleteFunc(sequences[at], func(m message) bool {
		return m.audience.scope < ir.ScopeDevice && m.audience.group != o.group
	})
	who := invocations{o.group, invocation, invocation + 1}
	for i := range g.releases {
		if g.releases[i].classes&k.class != 0 {
			box = o.send(box, &g.releases[i], who, a.Scope)
		}
	}
	if o.does(a, ir.Release) {
		o.now++
		changed := *g
		r, _ := o.release(&changed, a)
		box = o.send(box, &r, who, a.Scope)
		o.agents[invocation] = &changed
	}
	sequences[at] = box
}
