package hazard

import (
	"iter"
	"slices"

	"github.com/lockstep/lockstep/internal/base/interval"
)

// Memory is the history of a VkDeviceMemory: for each byte its last write, and the last
// read or atomic of each stage since. So it grows with the bytes, and not with the
// commands. The zero Memory has not been touched.
type Memory struct{ blocks []block }

type block struct {
	entries []entry
	// reached is an effect that every write here has had in full. A barrier on a whole
	// buffer often follows each small write to it, and need not look at the others again.
	reached effect
}

// effect is the most that a barrier on a range can do for a write.
type effect struct {
	queue             int
	released, visible usageSet
	stages            stageSet
}

// blockBytes bounds how many entries a small access has to look at.
const blockBytes = 32 << 10

// operation is an access, apart from its bytes.
type operation struct {
	Side
	// stages is the one that it runs in. A layout transition has its barrier's second scope.
	stages stageSet
	time   uint64
	atomic bool
}

func (op *operation) isIn(c *clock) bool { return c.has(op.Queue, op.stages, op.time) }

func (op *operation) conflictsWith(other *operation) bool {
	return (op.Usage.Writes() || other.Usage.Writes()) && !(op.atomic && other.atomic)
}

// supersedes reports whether anything that is ordered after op is ordered after an earlier operation too.
func (op *operation) supersedes(old *operation) bool {
	if op.Usage.Writes() && !op.atomic {
		return true
	}
	return op.Queue == old.Queue && op.stages == old.stages && op.Usage.Writes() == old.Usage.Writes() && op.atomic == old.atomic
}

// entry is some bytes of an operation in one block, and what barriers on ranges have done for a write of them.
type entry struct {
	*operation
	bytes    interval.Set
	releases []release
	visible  [MaxQueues]usageSet
}

// release is an availability operation on the write's queue, with its barrier's second scope.
type release struct {
	stages stageSet
	time   uint64
}

// released returns the stages of the write's queue that follow an availability operation.
func (e *entry) released() (stages stageSet) {
	for _, r := range e.releases {
		stages |= r.stages
	}
	return stages
}

// lacks reports whether an effect could change e.
func (e *entry) lacks(f effect) bool {
	return e.Usage.Writes() && (f.visible&^e.visible[f.queue] != 0 || e.Queue == f.queue && f.released.has(e.Usage) && f.stages&^e.released() != 0)
}

// touched yields the number of each block that has entries and that some bytes reach into.
func (m *Memory) touched(bytes interval.Set) iter.Seq[int] {
	return func(yield func(int) bool) {
		n := 0
		for _, r := range bytes {
			for n = max(n, r.Start/blockBytes); n < len(m.blocks) && n*blockBytes < r.End; n++ {
				if len(m.blocks[n].entries) > 0 && !yield(n) {
					return
				}
			}
		}
	}
}

// mostHazards bounds those of one command, which could otherwise have one with each command before it.
const mostHazards = 32

// check appends the hazards of an operation on some bytes.
func (m *Memory) check(found []Hazard, bytes interval.Set, op *operation, lacks func(*entry) Lack) []Hazard {
	var reported []*operation
	for n := range m.touched(bytes) {
		for i := range m.blocks[n].entries {
			e := &m.blocks[n].entries[i]
			if !op.conflictsWith(e.operation) || !e.bytes.Overlaps(bytes) {
				continue
			}
			lack := lacks(e)
			if lack == Nothing {
				continue
			}
			if k := slices.Index(reported, e.operation); k >= 0 {
				run := &found[len(found)-len(reported)+k].Bytes
				if next := e.bytes.Intersect(bytes)[0]; next.Start == run.End {
					run.End = next.End
				}
			} else if len(found) < mostHazards {
				found, reported = append(found, Hazard{e.Side, op.Side, m, e.bytes.Intersect(bytes)[0], lack}), append(reported, e.operation)
			}
		}
	}
	return found
}

// record adds an entry of any size. From the blocks that it reaches, it drops what it supersedes and what is settled.
func (m *Memory) record(added entry, settled *clock) {
	for n, part := range added.bytes.Blocks(blockBytes) {
		if n >= len(m.blocks) {
			m.blocks = append(m.blocks, make([]block, n+1-len(m.blocks))...)
		}
		entries := m.blocks[n].entries
		for i := range entries {
			switch e := &entries[i]; {
			case e.isIn(settled):
				e.bytes = nil
			case added.supersedes(e.operation):
				e.bytes = e.bytes.Subtract(part)
			}
		}
		added.bytes = part
		m.blocks[n] = block{entries: append(slices.DeleteFunc(entries, func(e entry) bool { return len(e.bytes) == 0 }), added)}
	}
}

// update gives the writes of some bytes as much of an effect as apply does, and splits those that have other bytes too.
func (m *Memory) update(bytes interval.Set, f effect, settled *clock, apply func(*entry) bool) {
	var changed entry
	for n := range m.touched(bytes) {
		b := &m.blocks[n]
		if b.reached == f {
			continue
		}
		b.entries = slices.DeleteFunc(b.entries, func(e entry) bool { return e.isIn(settled) })
		for i, e := range b.entries {
			if changed = e; !e.lacks(f) || !e.bytes.Overlaps(bytes) || !apply(&changed) {
				continue
			}
			if e.bytes = e.bytes.Subtract(bytes); len(e.bytes) > 0 {
				changed.bytes, b.entries = changed.bytes.Intersect(bytes), append(b.entries, e)
			}
			b.entries[i] = changed
		}
		if !slices.ContainsFunc(b.entries, func(e entry) bool { return e.lacks(f) }) {
			b.reached = f
		}
	}
}
