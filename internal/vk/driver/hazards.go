package driver

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/internal/vk/hazard"
)

// This file tells package hazard what commands do.

// commandChecker is the state of the checks between commands. A device that does not check has none.
type commandChecker struct {
	*hazard.Tracker
	running  sync.Mutex // is held while a command runs
	memories sync.Map   // *Memory by address
}

// observe is told of a signal that the host has seen.
func (d *Device) observe(s *hazard.Signal) {
	if d.checker != nil {
		d.checker.Observe(s)
	}
}

func (q *Queue) checkBeginning(s *submission) {
	q.hazards.Begin()
	for _, wait := range s.waits {
		q.hazards.Wait(wait.semaphore.signals.At(wait.value), wait.stages)
	}
}

func (q *Queue) checkEnd(s *submission) {
	for _, signal := range s.signals {
		signal.note(q.hazards.Signal(signal.stages))
	}
	if s.fence != nil {
		s.fence.signal = q.hazards.Signal(vk.PipelineStage2AllCommandsBit)
	}
	q.hazards.End()
}

// runChecked is c.run for a device that checks.
func (q *Queue) runChecked(c command) {
	q.device.checker.running.Lock()
	defer q.device.checker.running.Unlock()
	c.run(q)
	switch c := c.(type) {
	case *transfer:
		q.checkTransfer(c.name, &c.from, hazard.CopyRead, &c.to, hazard.CopyWrite)
		c.copyUnset()
	case *fill:
		if !c.attachment {
			q.checkTransfer(c.name, nil, 0, &c.to, hazard.ClearWrite)
		}
		c.to.markSet()
	case *update:
		q.checkTransfer("vkCmdUpdateBuffer", nil, 0, &c.to, hazard.ClearWrite)
		c.to.markSet()
	case *blit:
		q.checkTransfer("vkCmdBlitImage", new(c.source()), hazard.BlitRead, &c.to, hazard.BlitWrite)
		c.carryUnset()
	case *resolve:
		if !c.attachment {
			q.checkTransfer("vkCmdResolveImage", &c.from, hazard.ResolveRead, &c.to, hazard.ResolveWrite)
		}
		c.carryUnset()
	case *copyQueries:
		q.checkTransfer("vkCmdCopyQueryPoolResults", nil, 0, &c.to, hazard.CopyWrite)
		c.to.markSet()
	case *pipelineBarrier:
		q.reportHazards(q.hazards.Barrier(q.restate("vkCmdPipelineBarrier", c.barriers)))
	case *waitEvents:
		var events []*hazard.Event
		for _, e := range c.events {
			if state := e.state.Load(); state != nil {
				events = append(events, state)
			}
		}
		q.reportHazards(q.hazards.WaitEvents(events, q.restate("vkCmdWaitEvents", c.barriers)))
	}
}

// inMemory returns the box's bytes as offsets in its memory.
func (b *box) inMemory() interval.Set {
	start := b.start()
	if b.dense() {
		return interval.Of(start, start+b.span())
	}
	rows := make([]interval.Range, b.rows*b.slices)
	for i := range rows {
		rows[i] = interval.Range{Start: start + b.rowAt(i), End: start + b.rowAt(i) + b.width}
	}
	return interval.Merge(rows)
}

func (q *Queue) accessOf(name string, b *box, usage hazard.Usage) hazard.Access {
	m := b.resource.memory
	return hazard.Access{Memory: &m.history, Bytes: b.inMemory(), Usage: usage, Source: q.sourceOf(name, b.resource)}
}

func (q *Queue) checkTransfer(name string, from *box, read hazard.Usage, to *box, write hazard.Usage) {
	accesses := []hazard.Access{q.accessOf(name, to, write)}
	if from != nil {
		accesses = append(accesses, q.accessOf(name, from, read))
	}
	q.reportHazards(q.hazards.Run(accesses))
}

// checkDispatch returns the findings between a dispatch and the commands before it.
func (q *Queue) checkDispatch(c *dispatch, number uint64, footprint []lockstep.Access) (findings []diag.Diagnostic) {
	if c.indirect != nil {
		findings = explainHazards(q.hazards.Run([]hazard.Access{q.accessOf("vkCmdDispatchIndirect", c.indirect, hazard.IndirectRead)}))
	}
	origin, accesses := q.origin(c.pipeline, number), make([]hazard.Access, 0, len(footprint))
	for _, a := range footprint {
		found, ok := q.device.checker.memories.Load(a.Memory.Address())
		if !ok { // it was freed meanwhile
			continue
		}
		m := found.(*Memory)
		s := &source{origin: origin, module: c.pipeline.module, place: a.Place, variable: a.Resource, name: a.Name, offset: a.Offset}
		if s.isImage = a.Resource != nil && a.Resource.Kind.HasImage(); a.Resource == nil {
			s.addressed = m
			if stray := interval.Set(a.Ranges).Subtract(m.buffers.bytes()); len(stray) > 0 {
				findings = append(findings, s.explainStray(usageOf(&a), stray[0]))
			}
		}
		accesses = append(accesses, hazard.Access{Memory: &m.history, Bytes: a.Ranges, Usage: usageOf(&a), Atomic: a.Atomic, Source: s})
	}
	return slices.DeleteFunc(append(findings, explainHazards(q.hazards.Run(accesses))...), diag.Diagnostic.IgnoredInSource)
}

func usageOf(a *lockstep.Access) hazard.Usage {
	switch {
	case a.Write:
		return hazard.StorageWrite
	case a.Resource == nil:
		return hazard.StorageRead
	}
	switch a.Resource.Kind {
	case lockstep.UniformBuffer:
		return hazard.UniformRead
	case lockstep.StorageBuffer, lockstep.StorageImage, lockstep.StorageTexelBuffer:
		return hazard.StorageRead
	}
	return hazard.SampledRead
}

func (q *Queue) restate(name string, barriers []barrier) []hazard.Barrier {
	all := make([]hazard.Barrier, len(barriers))
	for i := range barriers {
		b, h := &barriers[i], &all[i]
		switch h.Src, h.Dst = b.before, b.after; {
		case b.buffer != nil && b.buffer.hasMemory():
			r := b.buffer.part(b.offset, b.size)
			h.Memory, h.Bytes = &b.buffer.memory.history, interval.Of(r.offset, r.offset+r.size).Shift(b.buffer.offset)
		case b.image != nil && b.image.hasMemory():
			if h.Memory, h.Bytes = &b.image.memory.history, b.image.inMemory(b.subresources); b.oldLayout != b.newLayout {
				h.Transition = q.sourceOf(name, &b.image.resource)
			}
		case b.buffer != nil || b.image != nil:
			h.Src.Access, h.Dst.Access = 0, 0
		}
	}
	return all
}

// inMemory returns the bytes of those subresources that the image has.
func (m *Image) inMemory(r vk.ImageSubresourceRange) (bytes interval.Set) {
	for _, p := range m.planesOf(r.AspectMask) {
		for level := r.BaseMipLevel; level < p.Levels && level-r.BaseMipLevel < r.LevelCount; level++ {
			b := p.level(level, 0, p.Layers)
			layers, first, count := uint64(p.Layers), uint64(r.BaseArrayLayer), uint64(r.LayerCount)
			if p.volume && (first != 0 || count != 1) { // with maintenance9, they are slices
				layers = uint64(b.slices)
			}
			start, pitch := m.offset+b.offset, b.span()/int(layers)
			bytes = bytes.Union(interval.Of(start+pitch*int(min(first, layers)), start+pitch*int(min(first+count, layers))))
		}
	}
	return bytes
}
