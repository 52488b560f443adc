package race

import "github.com/lockstep/lockstep/internal/ir"

// This file follows "Availability and Visibility" in the memory model appendix
// of the Vulkan specification. A write reaches a reader through the memory domain
// of a scope that holds both. An availability chain carries it out to there: the
// first link is the writer's, and each later one is made inside the domain that
// the link before it reached. A visibility chain carries it back in likewise, and
// ends with a link of the reader's. A coherent access is such a link by itself.

// domains is how far the writes that an invocation knows of have come. It is
// never modified, and nil until something has MakeAvailable or MakeVisible semantics.
type domains struct {
	// available[own][to] is the writes that are coherent at scope own and have
	// reached the domain of a wider scope.
	available [ir.ScopeDevice][ir.ScopeDevice + 1]*clock
	// visible[within][own][from] is those that have come back from the domain of
	// scope from, to the viewer's own of a narrower scope.
	visible [ir.ScopeDevice][ir.ScopeDevice + 1][ir.ScopeDevice + 1]*clock
}

// flushTimes is when an invocation last made its own writes available, by scope.
type flushTimes [ir.ScopeDevice + 1]uint32

func (d *domains) clone() *domains {
	if d == nil {
		return new(domains)
	}
	return new(*d)
}

// join returns what either knows, which is one of the two if possible.
func (d *domains) join(other *domains) *domains {
	if d == other || other == nil {
		return d
	}
	if d == nil {
		return other
	}
	joined := *d
	for to := ir.ScopeSubgroup; to <= ir.ScopeDevice; to++ {
		for narrower := range to {
			joined.available[narrower][to] = d.available[narrower][to].join(other.available[narrower][to])
			for own := range to + 1 {
				joined.visible[narrower][own][to] = d.visible[narrower][own][to].join(other.visible[narrower][own][to])
			}
		}
	}
	switch joined {
	case *other:
		return other
	case *d:
		return d
	}
	return new(joined)
}

// sharedIn returns the part of d that holds for every invocation in the viewer's instance of a scope.
func (d *domains) sharedIn(scope ir.Scope) *domains {
	if d == nil {
		return nil
	}
	shared := *d
	if clear(shared.visible[:scope]); shared == *d {
		return d
	}
	return new(shared)
}

// available returns the writes that are coherent at scope own and have reached the domain of scope to.
func (v *view) available(own, to ir.Scope) *clock {
	switch {
	case own >= to:
		return v.happened
	case v.domains == nil:
		return nil
	}
	return v.domains.available[own][to]
}

// clockFor returns the accesses of kind x that are location-ordered before the
// viewer's next one, of kind y, among those of invocations that are so far apart from it.
func (v *view) clockFor(x, y *Kind, apart ir.Scope) *clock {
	switch {
	case x.Private || y.Private:
		return nil
	case !x.Writes:
		return v.happened
	case !y.Reads || y.Scope >= apart:
		return v.available(x.Scope, apart)
	case v.domains == nil:
		return nil
	}
	return v.domains.visible[y.Scope][min(x.Scope, apart)][apart]
}

// makeAvailable starts a chain for the invocation's own writes, and continues
// those of others that have reached one of its domains.
func (o *order) makeAvailable(g *agent, invocation uint32, a *ir.Access, time uint32) {
	if !o.does(a, ir.MakeAvailable) {
		return
	}
	for to := ir.ScopeSubgroup; to <= a.Scope; to++ {
		g.flushed[to] = time
		for via := o.narrowestDomain; via < to; via++ {
			for own := range via + 1 {
				far := g.available(own, to)
				if both := g.available(own, via).only(o.instance(via, invocation)).join(far); both != far {
					g.domains = g.domains.clone()
					g.domains.available[own][to] = both
				}
			}
		}
	}
}

// instance returns the subgroup or the workgroup of an invocation.
func (o *order) instance(scope ir.Scope, invocation uint32) invocations {
	if scope == ir.ScopeSubgroup {
		first := invocation &^ (o.f.SubgroupSize - 1)
		return invocations{o.group, first, first + o.f.SubgroupSize}
	}
	return invocations{o.group, 0, uint32(len(o.agents))}
}

// withOwn returns d with the writes of who that were made available at the given times, by scope.
func (o *order) withOwn(d *domains, who invocations, flushed flushTimes) *domains {
	if flushed[ir.ScopeSubgroup] == 0 {
		return d
	}
	d = d.clone()
	for to := ir.ScopeSubgroup; to <= ir.ScopeDevice; to++ {
		writes := o.clockOf(who, flushed[to])
		for own := range to {
			d.available[own][to] = d.available[own][to].join(writes)
		}
	}
	return d
}

// makeVisible starts a chain from each domain within the scope of a, and
// continues those from wider ones that have come as far as that.
func (o *order) makeVisible(g *agent, a *ir.Access) {
	if !o.does(a, ir.MakeVisible) {
		return
	}
	d := g.domains.clone()
	for from := ir.ScopeSubgroup; from <= ir.ScopeDevice; from++ {
		for own := range from + 1 {
			writes := g.available(own, from)
			if from > a.Scope {
				writes = d.visible[a.Scope][own][from]
			}
			for within := range from {
				d.visible[within][own][from] = d.visible[within][own][from].join(writes)
			}
		}
	}
	g.domains = d
}
