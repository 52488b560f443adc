package race

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// This file follows "Synchronizes-With" and "Inter-Thread-Happens-Before" in the
// memory model appendix of the Vulkan specification.
//
// A release operation takes a snapshot of the invocation's clocks. A barrier or an
// atomic write sends that as a message to the invocations in some scope. One that
// receives it, at that barrier or by an atomic read, keeps it pending until an
// acquire operation joins it into its own clocks.

// agent is the state of any number of invocations that have synchronised alike.
// It is copied to be changed.
type agent struct {
	view
	flushed  flushTimes
	releases []release // the latest fence of each scope and set of classes
	pending  []message // received, but not acquired
}

// release is what an invocation knew at a release operation. Its own accesses
// are left out of the view until that is sent, so that many can share it.
type release struct {
	scope   ir.Scope
	classes ir.Classes
	time    uint32
	flushed flushTimes
	view    view
}

// message is the releases that any invocation in one instance of a scope can acquire.
type message struct {
	audience audience
	via      ir.Classes // of the atomic that brought it, or all if a barrier did
	// own stands for the sender's accesses before this time, until they are added to view.
	// So the invocations that release alike to objects of their own can share one message.
	own  uint32
	view view
}

// audience is the invocations of the running workgroup that are in one instance of
// a scope, and the storage class whose order they can learn of.
type audience struct {
	class    ir.Classes
	scope    ir.Scope
	subgroup uint16 // if the scope is no wider
}

const allClasses = ir.ClassBuffer | ir.ClassWorkgroup | ir.ClassImage

// order is the happens-before relation of one storage class, in the running workgroup.
type order struct {
	*Model
	class ir.Classes
	limit ir.Scope // the widest that the class is shared in

	group   uint64
	now     uint32    // counts the fences and releases of the workgroup
	agents  []*agent  // by local index
	unsent  bool      // whether a fence has released since the last workgroup barrier
	scratch []message // kept for its capacity
	latest  ownClock  // so that equal clocks are often identical

	// silentSince is the workgroup after the last that has released to others.
	silentSince uint32
}

// ownClock is the clock that knows only of who, up to a time.
type ownClock struct {
	who   invocations
	time  uint32
	clock *clock
}

func newOrder(m *Model, class ir.Classes) *order {
	o := &order{Model: m, class: class, limit: ir.ScopeDevice, agents: make([]*agent, m.f.Invocations())}
	if class == ir.ClassWorkgroup {
		o.limit = ir.ScopeWorkgroup
	}
	return o
}

func (o *order) start(group uint64) {
	o.group, o.now, o.unsent = group, 0, false
	fill(o.agents, new(agent))
}

// clockOf returns the clock that knows only of who, up to a time.
func (o *order) clockOf(who invocations, time uint32) *clock {
	if time == 0 {
		return nil
	}
	if o.latest.who != who || o.latest.time != time {
		o.latest = ownClock{who, time, newClock(who, time)}
	}
	return o.latest.clock
}

// alike reports whether so many invocations from first on share an agent and a subgroup.
func (o *order) alike(first, count uint32) bool {
	agents := o.agents[first:][:count]
	return first^(first+count-1) < o.f.SubgroupSize && !slices.ContainsFunc(agents, func(g *agent) bool { return g != agents[0] })
}

func (o *order) audience(scope ir.Scope, invocation uint32) audience {
	a := audience{class: o.class, scope: scope}
	if scope < ir.ScopeWorkgroup {
		a.subgroup = uint16(invocation / o.f.SubgroupSize)
	}
	return a
}

// does reports whether a has the given semantics for this class.
func (o *order) does(a *ir.Access, s ir.Semantics) bool {
	return o.semantics(a)&s != 0 && a.Classes&o.class != 0 && a.Scope > ir.ScopeInvocation
}

// release returns the release operation of a, if there is one, which follows the accesses before a time.
func (o *order) release(g *agent, invocation uint32, a *ir.Access, time uint32) (release, bool) {
	if !o.does(a, ir.Release) {
		return release{}, false
	}
	o.makeAvailable(g, invocation, a, time)
	return release{a.Scope, a.Classes, time, g.flushed, g.view}, true
}

// releaseFence remembers the release of a, for later atomics and barriers to send.
func (o *order) releaseFence(g *agent, invocation uint32, a *ir.Access) {
	r, ok := o.release(g, invocation, a, o.now)
	if !ok {
		return
	}
	kept := []release{r}
	for _, old := range g.releases {
		if old.scope > r.scope || old.classes&^r.classes != 0 {
			kept = append(kept, old)
		}
	}
	g.releases, o.unsent = kept, true
}

// message returns what a release by who tells others.
func (o *order) message(r *release, who invocations) message {
	return message{via: allClasses, own: r.time, view: view{r.view.happened, o.withOwn(r.view.domains, who, r.flushed)}}
}

// addOwn adds the sender's own accesses to the view of m.
func (o *order) addOwn(m *message, sender invocations) {
	m.view.happened, m.own = m.view.happened.join(o.clockOf(sender, m.own)), 0
}

// send adds an invocation's message to messages, for each scope up to limit that it can be acquired in.
func (o *order) send(messages []message, m message, invocation uint32, limit ir.Scope) []message {
	if m.view.happened == nil && m.own == 0 {
		return messages
	}
	limit = min(limit, o.limit)
	for scope := ir.ScopeSubgroup; scope <= limit; scope++ {
		if o.acquires>>scope&1 == 0 && (scope < limit || o.acquires>>scope == 0) {
			continue
		}
		m.audience, m.view.domains = o.audience(scope, invocation), m.view.domains.sharedIn(scope)
		messages = deliver(messages, &m)
	}
	return messages
}

// deliver adds m to messages, in place. All that have accesses of their own must have one sender.
func deliver(messages []message, m *message) []message {
	for i := len(messages) - 1; i >= 0; i-- {
		if messages[i].audience == m.audience && messages[i].via == m.via {
			messages[i].view.join(&m.view)
			messages[i].own = max(messages[i].own, m.own)
			return messages
		}
	}
	return append(messages, *m)
}

// receive takes what in messages is meant for an invocation, within scope limit. What
// is within scope acquired takes effect, and the rest waits for a fence.
func (o *order) receive(g *agent, invocation uint32, messages []message, via ir.Classes, limit, acquired ir.Scope) {
	owned := false
	for i := range messages {
		switch m := &messages[i]; {
		case m.audience.scope > limit || m.audience != o.audience(m.audience.scope, invocation):
		case m.audience.scope <= acquired:
			g.join(&m.view)
		default:
			if !owned {
				g.pending, owned = slices.Clone(g.pending), true
			}
			g.pending = deliver(g.pending, &message{audience: m.audience, via: via, view: m.view})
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

// update calls change with a copy of the agent of each run of invocations that
// share one, which also share a subgroup if bySubgroup is set.
func (o *order) update(base uint32, lanes []uint32, bySubgroup bool, change func(*agent, invocations)) {
	for len(lanes) > 0 {
		first := base + lanes[0]
		agents := o.agents[first:][:len(lanes)]
		if size := o.f.SubgroupSize; bySubgroup {
			agents = agents[:min(len(agents), int(size-first%size))]
		}
		n, old := 1, agents[0]
		for n < len(agents) && agents[n] == old && lanes[n]-lanes[0] == uint32(n) {
			n++
		}
		g := new(*old)
		change(g, invocations{o.group, first, first + uint32(n)})
		fill(agents[:n], g)
		lanes = lanes[n:]
	}
}

// fill doubles what it has filled, since one copy costs the collector less than many stores.
func fill(agents []*agent, g *agent) {
	agents[0] = g
	for n := 1; n < len(agents); n *= 2 {
		copy(agents[n:], agents[:n])
	}
}

func (o *order) fence(a *ir.Access, base uint32, lanes []uint32) {
	if !o.does(a, ir.Acquire|ir.Release) {
		return
	}
	o.now++
	o.update(base, lanes, o.narrowestDomain == ir.ScopeSubgroup, func(g *agent, who invocations) {
		o.acquireFence(g, a)
		o.releaseFence(g, who.first, a)
	})
}

// barrier passes every release that the lanes have made to all of them within
// its execution scope. Unless the check is strict, it acquires them too, whatever its semantics.
func (o *order) barrier(in *ir.Instr, base uint32, lanes []uint32) {
	a, scope := in.Access, executionScope(in)
	bySubgroup := o.acquires&(1<<ir.ScopeSubgroup) != 0 || o.releasesToSubgroup
	acquired := scope
	if o.Strict {
		acquired = ir.ScopeInvocation
	}
	o.now++
	if !o.unsent && !o.does(a, ir.Acquire|ir.Release) {
		return
	}
	messages := o.scratch[:0]
	o.update(base, lanes, bySubgroup, func(g *agent, who invocations) {
		o.acquireFence(g, a)
		o.releaseFence(g, who.first, a)
		for i := range g.releases {
			m := o.message(&g.releases[i], who)
			o.addOwn(&m, who)
			messages = o.send(messages, m, who.first, min(scope, g.releases[i].scope))
		}
	})
	if scope == ir.ScopeWorkgroup {
		o.unsent = false
	}
	o.update(base, lanes, bySubgroup, func(g *agent, who invocations) {
		o.receive(g, who.first, messages, allClasses, scope, acquired)
		o.acquireFence(g, a)
		// It is one operation, so a later atomic releases what it acquired too.
		o.releaseFence(g, who.first, a)
	})
	o.scratch = messages
}
