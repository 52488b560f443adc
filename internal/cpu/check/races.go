package check

import (
	"bytes"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
)

// dataRace is two accesses that nothing orders.
type dataRace struct {
	kernel         *Kernel
	earlier, later participant
	apart          ir.Scope
	happensBefore  bool
}

type participant struct {
	*race.Kind
	who     race.Invocation
	region  ir.RegionID
	address uint64
}

// race reports one that the detector has found in the present batch.
func (m *monitor) race(r race.Race) {
	x, y := r.Kind, r.Later
	if m.blamesBranch(x, r.Who.Index, r.Address) || m.blamesBranch(y, m.batch.base+m.batch.lanes[r.Nth], r.Address) {
		return
	}
	differs := !x.Writes || y.Reads || y.Atomic || !bytes.Equal(m.target(r.Nth), m.data(r.Nth, new([instrument.WidestAccess]byte)))
	if f := m.findings.again(findingKey{diag.DataRace, y.Site, x.Site}); f != nil {
		f.differs = f.differs || differs
		return
	}
	b := &m.batch
	c := dataRace{kernel: m.Kernel, apart: ir.ScopeDevice, happensBefore: r.HappensBefore()}
	c.later = participant{y, m.invocation(b.base + b.lanes[r.Nth]), b.region, r.Address - m.shared.Offset}
	c.earlier = participant{x, r.Who, b.region, c.later.address}
	if x.Region != 0 {
		c.earlier.region, c.earlier.address = x.Region, r.Address-m.memories.bindings[x.Region].offset
	}
	if r.Who.Group == m.group {
		if c.apart = ir.ScopeWorkgroup; r.Who.Index/m.f.SubgroupSize == c.later.who.Index/m.f.SubgroupSize {
			c.apart = ir.ScopeSubgroup
		}
	}
	m.findings.add(&finding{kind: diag.DataRace, site: y.Site, second: x.Site, group: m.group, differs: differs, describe: c.describe})
}

func (k participant) verb() string {
	switch {
	case k.Atomic && k.Reads && k.Writes:
		return "updates %s atomically"
	case k.Atomic && k.Writes:
		return "writes %s atomically"
	case k.Atomic:
		return "reads %s atomically"
	case k.Writes:
		return "writes %s"
	}
	return "reads %s"
}

func (c *dataRace) describe(r *report, f *finding) diag.Diagnostic {
	x, y := c.earlier, c.later
	name, other := r.element(y.Site, y.region, y.address), r.element(x.Site, x.region, x.address)
	d := r.diagnostic(y.Site, c.cure(f), "data race: %s "+y.verb(), r.name(y.who), name)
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
	case c.happensBefore && x.Crosses(y.Kind):
		fault = " earlier, but through another binding"
	case c.happensBefore && c.kernel.options.VulkanModel && (x.Private || y.Private):
		fault = " earlier, but nothing orders a private access"
	case c.happensBefore:
		fault = " earlier, but the memory is not coherent between the two"
	}
	r.relate(&d, y.Site, x.Site, "%s "+x.verb()+fault, r.name(x.who), other)
	return d
}
