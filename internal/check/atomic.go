package check

import "github.com/lockstep/lockstep/internal/ir"

// This file follows "Release Sequence" in the memory model appendix of the Vulkan specification.

// location is the place of an atomic object.
type location struct {
	memory  *memory
	address uint64
}

// lasts reports whether other workgroups can acquire through an object.
func (o *order) lasts(at location) bool { return !at.memory.local && o.limit == ir.ScopeDevice }

// overwrite ends the release sequences of the objects that a plain store touches.
func (o *order) overwrite(at location, size uint32) {
	end, step := at.address+uint64(size), uint64(1)<<at.memory.atomicShift
	for at.address &^= step - 1; at.address < end && len(o.passing)+len(o.lasting.objects) > 0; at.address += step {
		o.endSequence(at)
	}
}

func (o *order) endSequence(at location) {
	delete(o.passing, at)
	if o.lasts(at) {
		o.lasting.end(at)
	}
}

// lastingView returns what an object releases to all workgroups.
func (o *order) lastingView(at location, reader uint32) (view, bool) {
	r, who, ok := o.lasting.get(at, reader)
	if !ok {
		return view{}, false
	}
	v := r.from(who)
	v.domains = v.domains.sharedIn(ir.ScopeDevice)
	return v, true
}

// atomicRead does what an invocation's atomic read of an object of class via does to order.
func (o *order) atomicRead(a *ir.Access, via ir.Classes, at location, invocation uint32) {
	box := append(o.box[:0], o.passing[at]...)
	if v, ok := o.lastingView(at, invocation); ok {
		box = append(box, message{o.audience(ir.ScopeDevice, invocation), allClasses, v})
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

// atomicWrite is the same for a write, which continues the release sequence only if it also reads.
func (o *order) atomicWrite(a *ir.Access, k *kind, at location, invocation uint32) {
	if !k.reads {
		o.endSequence(at)
	}
	g := o.agents[invocation]
	for i := range g.releases {
		if g.releases[i].classes&k.class != 0 {
			o.publish(at, &g.releases[i], invocation, a.Scope)
		}
	}
	if o.does(a, ir.Release) {
		o.now++
		changed := *g
		r, _ := o.release(&changed, invocation, a)
		o.publish(at, &r, invocation, a.Scope)
		if changed.view != g.view || changed.flushed != g.flushed {
			o.agents[invocation] = new(changed)
		}
	}
}

// publish adds an invocation's release to the sequence of an object.
func (o *order) publish(at location, r *release, invocation uint32, limit ir.Scope) {
	who := invocations{o.group, invocation, invocation + 1}
	box := o.send(append(o.box[:0], o.passing[at]...), r, who, limit)
	o.box = box
	if last := len(box) - 1; last >= 0 && box[last].audience.scope == ir.ScopeDevice && o.lasts(at) {
		if v, ok := o.lastingView(at, invocation); ok {
			v.join(&box[last].view)
			r = &release{view: v}
		}
		o.lasting.set(at, *r, who)
		box, o.silentSince = box[:last], uint32(o.group)+1
	}
	if len(box) > 0 {
		o.passing[at] = append(o.passing[at][:0], box...)
	}
}
