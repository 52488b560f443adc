package race

import "github.com/lockstep/lockstep/internal/ir"

// This file follows "Release Sequence" in the memory model appendix of the Vulkan specification.

// atomicRead does what an invocation's atomic read of an object of class via does to order.
func (o *order) atomicRead(a *ir.Access, via ir.Classes, at object, invocation uint32) {
	messages, sender := at.released(o.scratch[:0], o.group)
	for i := range messages {
		o.addOwn(&messages[i], sender)
	}
	if o.scratch = messages; len(messages) == 0 && !o.does(a, ir.MakeVisible) {
		return
	}
	acquired := ir.ScopeInvocation
	if o.does(a, ir.Acquire) {
		acquired = a.Scope
	}
	g := *o.agents[invocation]
	o.receive(&g, invocation, messages, via, a.Scope, acquired)
	o.makeVisible(&g, a)
	o.agents[invocation] = &g
}

// atomicWrite is the same for a write that continues the release sequence, or starts one.
func (o *order) atomicWrite(a *ir.Access, k *Kind, at object, invocation uint32) {
	g := o.agents[invocation]
	for i := range g.releases {
		if g.releases[i].classes&k.Class != 0 {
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

// publish adds an invocation's release to the sequence of an object.
func (o *order) publish(at object, r *release, invocation uint32, limit ir.Scope) {
	who, limit := invocations{o.group, invocation, invocation + 1}, min(limit, r.scope)
	m := o.message(r, who)
	messages, sender := at.released(o.scratch[:0], o.group)
	if len(messages) > 0 && sender != who {
		for i := range messages {
			o.addOwn(&messages[i], sender)
		}
		o.addOwn(&m, who)
	}
	if o.scratch = o.send(messages, m, invocation, limit); len(o.scratch) > 0 {
		at.setReleased(o.scratch, who)
	}
	if at.outlastsWorkgroup(min(limit, o.limit)) {
		o.silentSince = uint32(o.group) + 1
	}
}
