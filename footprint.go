package lockstep

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu"
	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// Access is the bytes of one Memory that a dispatch has read, or else written.
type Access struct {
	Memory Memory
	// Ranges are offsets in Memory, in ascending order. They must not be modified.
	Ranges        []struct{ Start, End int }
	Write, Atomic bool

	// Resource is nil for an access through a device address. Otherwise Name is
	// that of the Binding, and Offset is where its bytes start in Memory.
	Resource *Resource
	Name     string
	Offset   int
	// Place returns a line of the shader that made the access.
	Place func() Note
}

func (p *cpuPipeline) footprint(accesses []cpu.Access) (all []Access) {
	for _, a := range accesses {
		access := Access{Memory: cpuMemory{a.Owner, p.device}, Ranges: a.Bytes, Write: a.Write, Atomic: a.Atomic, Name: a.Name, Offset: a.Offset}
		if a.Resource >= 0 {
			access.Resource = &p.needs.Resources[a.Resource]
		}
		access.Place = func() Note {
			n := a.Place()
			return Note{n.File, n.Line, n.Column, n.Message, n.Excerpt, n.Width}
		}
		all = append(all, access)
	}
	return all
}

// AllocateUnset is Allocate for memory that counts as unset until the host or a
// dispatch writes it. Under Options.Check, a result that depends on an unset byte is
// a finding. The bytes start as a marker, by whose loss a write through Bytes is seen.
func (c *CPU) AllocateUnset(size int) (Memory, error) {
	memory, err := c.Allocate(size)
	if err == nil {
		c.device.TrackUnset(memory.(cpuMemory).allocation)
	}
	return memory, err
}

// MarkUnset fills the caller's bytes with the marker of unset memory. To a Dispatch that is
// Marked, each word is then unset until something else is written to it, and so is a copy.
func MarkUnset(bytes []byte) { engine.Mark(bytes) }

// unsetCounts returns a finding if unset bytes decide how many workgroups an indirect dispatch has.
func (p *Program) unsetCounts(d *Dispatch, counts [3]uint32) (findings []Finding) {
	m, ok := d.Indirect.(cpuMemory)
	if !ok || !p.options.Check {
		return nil
	}
	for axis, count := range counts {
		at := d.IndirectOffset + 4*axis
		switch unset := m.allocation.Unset.Within(interval.Of(at, at+4)); {
		case len(unset) == 0 && count == 0:
			return nil
		case len(unset) > 0 && findings == nil:
			findings = []Finding{{
				ID: Uninitialized, File: p.shader.Module().File,
				Message: fmt.Sprintf("an unset value decides the count of workgroups along %c: nothing has written %s", "xyz"[axis], cpu.ByteName(m.allocation, unset[0].Start)),
				Help:    "write all three counts before the indirect dispatch",
			}}
		}
	}
	return findings
}
