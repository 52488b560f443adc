package check

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// race is two accesses that nothing orders.
type race struct {
	plan           *plan
	earlier, later participant
	apart          ir.Scope
	// happensBefore says that they are ordered in time, so that only privacy,
	// availability or visibility is at fault.
	happensBefore bool
}

type participant struct {
	*kind
	who     actor
	region  ir.RegionID
	address uint64
}

// race reports that e races with the access of invocation other in r, on some bytes of a word.
func (m *monitor) race(e *event, r *record, other uint32, word uint64, mask uint8) {
	if slices.Contains(m.blamed, r.kind()) {
		return
	}
	m.blamed = append(m.blamed, r.kind())
	x, y := &m.kinds[r.kind()], &m.kinds[e.kind]
	differs := !x.writes || y.reads || y.atomic ||
		!bytes.HasPrefix(e.wave.Memory(y.space, e.region)[e.address:], e.data(new([widestAccess]byte)))
	if f := m.findings.again(findingKey{diag.DataRace, y.site, x.site}); f != nil {
		f.differs = f.differs || differs
		return
	}

	at := word + uint64(bits.TrailingZeros8(mask&r.bytes()))
	c := race{plan: m.plan, apart: ir.ScopeDevice, later: participant{y, actor{m.group, e.invocation}, e.region, at - e.at.offset}}
	c.earlier = participant{x, actor{uint64(r.group), other}, e.region, c.later.address}
	if x.region != 0 {
		c.earlier.region, c.earlier.address = x.region, at-m.bindings[x.region].offset
	}
	if c.earlier.who.group == m.group {
		if c.apart = ir.ScopeWorkgroup; other/m.f.SubgroupSize == e.invocation/m.f.SubgroupSize {
			c.apart = ir.ScopeSubgroup
		}
	}
	c.happensBefore = e.order.agents[e.invocation].happened.unknown(invocations{uint64(r.group), other, other + 1}, r.time) > other
	m.findings.add(&finding{kind: diag.DataRace, site: y.site, second: x.site, group: m.group, serial: e.serial, differs: differs, describe: c.describe})
}

func (k *kind) verb() string {
	switch {
	case k.atomic && k.reads && k.writes:
		return "updates %s atomically"
	case k.atomic && k.writes:
		return "writes %s atomically"
	case k.atomic:
		return "reads %s atomically"
	case k.writes:
		return "writes %s"
	}
	return "reads %s"
}

func (c *race) describe(r *report, f *finding) diag.Diagnostic {
	x, y := c.earlier, c.later
	name, other := r.element(y.site, y.region, y.address), r.element(x.site, x.region, x.address)
	d := r.diagnostic(y.site, c.cure(f), "data race: %s "+y.verb(), r.name(y.who), name)
	if other == name {
		other = "it"
	} else {
		other += " (the same memory)"
	}
	if !f.differs {
		other = "the same value to " + other
	}
	fault := ", and nothing orders the two"
	switch {
	case c.happensBefore && c.plan.options.VulkanModel && (x.private || y.private):
		fault = " earlier, but nothing orders a private access"
	case c.happensBefore:
		fault = " earlier, but the memory is not coherent between the two"
	}
	r.relate(&d, y.site, x.site, "%s "+x.verb()+fault, r.name(x.who), other)
	return d
}
