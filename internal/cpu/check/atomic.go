package check

import "github.com/lockstep/lockstep/internal/ir"

// This file follows "Release Sequence" in the memory model appendix of the Vulkan specification.

// atomicRead does what an invocation's atomic read of an object of class via does to order.
func (o *order) atomicRead(a *ir.Access, via ir.Classes, at location, invocation uint32) {
	box, sender := o.sequences.get(o.box[:0], at)
	for i := range box {
		o.spellOut(&box[i], sender)
	}
	if o.box = box; len(box) == 0 && !o.does(a, ir.MakeVisible) {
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

// atomicWrite is the same for a write that continues the release sequence, or starts one.
func (o *order) atomicWrite(a *ir.Access, k *kind, at location, invocation uint32) {
	g := o.agents[invocation]
	for i := range g.releases {
		if g.releases[i].classes&k.class != 0 {
			o.publish(at, &g.releases[i], invocation, a.Scope)
		}
	}
	if o.does(a, ir.Release) {
		changed := *g
		r, _ := o.release(&changed, invocation, a, o.now+1)
		o.publish(at, &r, invocation, a.Scope)
		if changed.view != g.view || changed.flushed != g.flushed {
			o.agents[invocation] = new(changed)
		}
	}
}

// endAtomic is called after all the lanes of an atomic, so that they release at one time.
func (o *order) endAtomic(a *ir.Access) {
	if o.does(a, ir.Release) {
		o.now++
	}
}

// publish adds an invocation's release to the sequence of an object.
func (o *order) publish(at location, r *release, invocation uint32, limit ir.Scope) {
	who, limit := invocations{o.group, invocation, invocation + 1}, min(limit, r.scope)
	m, _ := o.message(r, who)
	box, sender := o.sequences.get(o.box[:0], at)
	if len(box) > 0 && sender != who {
		for i := range box {
			o.spellOut(&box[i], sender)
		}
		o.spellOut(&m, who)
	}
	if o.box = o.send(box, m, invocation, limit); len(o.box) > 0 {
		o.sequences.set(at, o.box, invocation)
	}
	if at.memory.lasts(min(limit, o.limit)) {
		o.silentSince = uint32(o.group) + 1
	}
}
