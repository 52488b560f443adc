package driver

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/vk"
)

// dispatch is a recorded dispatch. Its descriptors are read as it runs, since some
// may be updated after they are bound.
type dispatch struct {
	pipeline     *Pipeline
	sets         []boundSet
	push         []byte
	base, groups [3]uint32
	indirect     *box // holds the groups, if it is set
}

func (b *CommandBuffer) newDispatch() *dispatch {
	p := b.bound.pipeline
	if p == nil {
		refuse("no compute pipeline is bound")
	}
	c := &b.dispatches.take(1)[0]
	c.pipeline, c.sets, c.push = p, b.sets.clone(b.bound.sets[:p.sets]), b.bytes.clone(b.bound.push[:p.pushBytes])
	b.add(c)
	return c
}

func (b *CommandBuffer) CmdDispatchBase(baseX, baseY, baseZ, x, y, z uint32) {
	c := b.newDispatch()
	c.base, c.groups = [3]uint32{baseX, baseY, baseZ}, [3]uint32{x, y, z}
}

func (b *CommandBuffer) CmdDispatchIndirect(buffer vk.Buffer, offset uint64) {
	b.newDispatch().indirect = new(get[Buffer](buffer).byteRange(offset, 3*4))
}

func (c *dispatch) run(q *Queue) {
	d, p, work := q.device, c.pipeline, &q.dispatch
	if p.destroyed.Load() {
		refuse("%v was destroyed before its dispatch ran", p)
	}
	*work = lockstep.Dispatch{Groups: c.groups, Base: c.base, Push: c.push, AllowNull: true, Footprint: q.hazards != nil, Bindings: c.appendBindings(work.Bindings[:0])}
	if c.indirect != nil {
		work.Indirect, work.IndirectOffset = c.indirect.resource.backing(), c.indirect.start()
	}
	number := d.journal.NextDispatch()
	inputs := q.keepInputs(p, number)
	d.watchdog.started.Store(int64(clock()) | 1)
	result, err := p.program.Dispatch(d.watchdog.context, work)
	d.watchdog.started.Store(0)
	c.took(result.Time)
	for _, message := range result.Printed {
		for line := range strings.Lines(message) {
			fmt.Fprintln(Stderr, diag.Escape(strings.TrimSuffix(line, "\n")))
		}
	}
	findings := diag.Import(result.Findings...)
	if q.hazards != nil {
		findings = append(findings, q.checkDispatch(c, number, result.Footprint)...)
	}
	q.report(p, number, findings, inputs)
	if err = cmp.Or(err, d.journal.RecordCoverage()); err != nil {
		refuse("dispatch %d, of %v: %w", number, p, err)
	}
}

// appendBindings leaves out the descriptors that are null or have not been written.
// One whose memory has been freed is the same: it may stay in a set while no shader uses it.
func (c *dispatch) appendBindings(all []lockstep.Binding) []lockstep.Binding {
	resources := c.pipeline.program.Interface().Resources
	for i := range resources {
		r := &resources[i]
		set := &c.sets[r.Set]
		if set.DescriptorSet == nil {
			refuse("%v uses %v, but that set is not bound", c.pipeline, r)
		}
		switch b := set.layout.find(r.Binding); {
		case b == nil:
			refuse("%v uses %v, which the set that is bound lacks", c.pipeline, r)
		case b.isInline():
			all = append(all, lockstep.Binding{Set: r.Set, Binding: r.Binding, Buffer: part(set.bytes, b.first, b.count)})
		default:
			all = set.appendDescriptors(all, b, r)
		}
	}
	return all
}

func (s *boundSet) appendDescriptors(all []lockstep.Binding, b *setBinding, r *lockstep.Resource) []lockstep.Binding {
	s.mu.Lock()
	defer s.mu.Unlock()
	descriptors := part(s.descriptors, b.first, min(s.filled[b.index], cmp.Or(r.Count, b.count)))
	for i := range descriptors {
		all = append(all, lockstep.Binding{Set: r.Set, Binding: r.Binding, Index: uint32(i)})
		offset := 0
		if b.isDynamic() && b.firstDynamic+i < len(s.offsets) {
			offset = int(s.offsets[b.firstDynamic+i])
		}
		if !descriptors[i].fill(&all[len(all)-1], offset) {
			all = all[:len(all)-1]
		}
	}
	return all
}

// part returns as many of count elements as there are.
func part[T any](all []T, first, count int) []T {
	return all[min(first, len(all)):min(first+count, len(all))]
}

// fill reports whether the descriptor holds anything.
func (d *descriptor) fill(b *lockstep.Binding, dynamicOffset int) bool {
	if d.sampler != nil {
		b.Sampler = &d.sampler.state
	}
	switch {
	case d.buffer != nil && d.buffer.hasMemory():
		offset := d.offset + dynamicOffset
		if size := min(d.size, d.buffer.size-offset); size > 0 {
			b.Memory, b.Offset, b.Size, b.Format = d.buffer.memory.Memory, d.buffer.offset+offset, size, d.format
			b.Name = d.buffer.debugName()
		}
	case d.view != nil && d.view.image.hasMemory():
		b.Image, b.View = &d.view.texels, d.view.view
		b.Name = cmp.Or(d.view.image.debugName(), d.view.debugName())
	}
	return b.Memory != nil || b.Image != nil || b.Sampler != nil
}
