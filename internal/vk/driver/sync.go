package driver

import (
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/internal/vk/hazard"
)

// Fence is a VkFence.
type Fence struct {
	object
	signalled bool
	signal    *hazard.Signal
}

func (d *Device) CreateFence(info *vk.FenceCreateInfo, handle *vk.Fence) vk.Result {
	register(handle, &Fence{signalled: info.Flags&vk.FenceCreateSignaledBit != 0})
	return vk.Success
}

func (d *Device) DestroyFence(handle vk.Fence) { unregister[Fence](handle) }

func (d *Device) ResetFences(fences []vk.Fence) vk.Result {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range fences {
		get[Fence](f).signalled = false
	}
	return vk.Success
}

func (d *Device) GetFenceStatus(fence vk.Fence) vk.Result {
	if result := d.WaitForFences([]vk.Fence{fence}, 1, 0); result != vk.Timeout {
		return result
	}
	return vk.NotReady
}

func (d *Device) WaitForFences(fences []vk.Fence, all uint32, timeout uint64) vk.Result {
	return d.awaitSome(len(fences), all != 0, timeout, func(i int) bool {
		f := get[Fence](fences[i])
		if f.signalled {
			d.observe(f.signal)
		}
		return f.signalled
	})
}

// awaitSome waits for all of n conditions, or for any.
func (d *Device) awaitSome(n int, all bool, timeout uint64, holds func(i int) bool) vk.Result {
	return d.await(timeout, func() bool {
		for i := range n {
			if holds(i) != all {
				return !all
			}
		}
		return all
	})
}

// Semaphore is a VkSemaphore. A binary one's value is 1 while it is signalled.
type Semaphore struct {
	object
	timeline bool
	value    uint64
	signals  hazard.Timeline
}

func (d *Device) CreateSemaphore(info *vk.SemaphoreCreateInfo, handle *vk.Semaphore) vk.Result {
	s := &Semaphore{}
	if kind := vk.Find[vk.SemaphoreTypeCreateInfo](info.PNext); kind != nil && kind.SemaphoreType == vk.SemaphoreTypeTimeline {
		s.timeline, s.value = true, kind.InitialValue
		s.signals.Add(s.value, nil)
	}
	register(handle, s)
	return vk.Success
}

func (d *Device) DestroySemaphore(handle vk.Semaphore) { unregister[Semaphore](handle) }

func (d *Device) GetSemaphoreCounterValue(semaphore vk.Semaphore, value *uint64) vk.Result {
	return d.await(0, func() bool {
		s := get[Semaphore](semaphore)
		*value = s.value
		d.observe(s.signals.At(s.value))
		return true
	})
}

func (d *Device) SignalSemaphore(info *vk.SemaphoreSignalInfo) vk.Result {
	o := semaphoreOperation{semaphore: get[Semaphore](info.Semaphore), value: info.Value}
	return d.update(func() {
		if d.checker != nil {
			o.note(d.checker.Host())
		}
		o.signal()
	})
}

func (d *Device) WaitSemaphores(info *vk.SemaphoreWaitInfo, timeout uint64) vk.Result {
	semaphores, values := slice(info.PSemaphores, info.SemaphoreCount), slice(info.PValues, info.SemaphoreCount)
	return d.awaitSome(len(semaphores), info.Flags&vk.SemaphoreWaitAnyBit == 0, timeout, func(i int) bool {
		s := get[Semaphore](semaphores[i])
		if s.value >= values[i] {
			d.observe(s.signals.At(values[i]))
		}
		return s.value >= values[i]
	})
}

// semaphoreOperation is a wait or a signal.
type semaphoreOperation struct {
	semaphore *Semaphore
	value     uint64
	stages    uint64
}

func semaphoreOperations(infos []vk.SemaphoreSubmitInfo) []semaphoreOperation {
	all := make([]semaphoreOperation, len(infos))
	for i, info := range infos {
		all[i] = semaphoreOperation{get[Semaphore](info.Semaphore), info.Value, info.StageMask}
		if !all[i].semaphore.timeline {
			all[i].value = 1
		}
	}
	return all
}

func (o semaphoreOperation) reached() bool { return o.semaphore.value >= o.value }
func (o semaphoreOperation) signal()       { o.semaphore.value = max(o.semaphore.value, o.value) }

// note comes before signal, under a check.
func (o semaphoreOperation) note(s *hazard.Signal) {
	if !o.reached() {
		o.semaphore.signals.Add(o.value, s)
	}
}

func (o semaphoreOperation) consume() {
	if !o.semaphore.timeline {
		o.semaphore.value, o.semaphore.signals = 0, hazard.Timeline{}
	}
}

// Event is a VkEvent.
type Event struct {
	object
	set   atomic.Bool
	state atomic.Pointer[hazard.Event] // as it was set, under a check
}

func (d *Device) CreateEvent(_ *vk.EventCreateInfo, handle *vk.Event) vk.Result {
	register(handle, &Event{})
	return vk.Success
}

func (d *Device) DestroyEvent(handle vk.Event) { unregister[Event](handle) }

func (d *Device) GetEventStatus(event vk.Event) vk.Result {
	e := get[Event](event)
	switch result := d.await(0, e.set.Load); result {
	case vk.Success:
		if state := e.state.Load(); state != nil {
			d.observe(state.Signal())
		}
		return vk.EventSet
	case vk.Timeout:
		return vk.EventReset
	default:
		return result
	}
}

func (d *Device) SetEvent(event vk.Event) vk.Result {
	e := get[Event](event)
	return d.update(func() {
		if d.checker != nil && !e.set.Load() {
			e.state.Store(d.checker.SetEvent())
		}
		e.set.Store(true)
	})
}

func (d *Device) ResetEvent(event vk.Event) vk.Result {
	get[Event](event).set.Store(false)
	return vk.Success
}

func scope(stages, access uint64) hazard.Scope { return hazard.Scope{Stages: stages, Access: access} }

// barrier is a dependency on all memory, on part of a buffer, or on part of an image.
// Commands run in order, so none has anything to do; they are kept to be checked.
type barrier struct {
	before, after hazard.Scope

	buffer       *Buffer
	offset, size uint64 // size may be vk.WholeSize

	image                *Image
	subresources         vk.ImageSubresourceRange
	oldLayout, newLayout uint32
}

// The commands that synchronise.
type (
	pipelineBarrier struct{ barriers []barrier }
	setEvent        struct {
		event    *Event
		barriers []barrier // the first scopes count
	}
	resetEvent struct {
		event  *Event
		stages uint64
	}
	waitEvents struct {
		events   []*Event
		barriers []barrier
	}
)

func (*pipelineBarrier) run(*Queue) {}
func (c *resetEvent) run(*Queue)    { c.event.set.Store(false) }
func (*waitEvents) run(*Queue)      {}

func (c *setEvent) run(q *Queue) {
	if q.hazards != nil && !c.event.set.Load() {
		var stages uint64
		for _, b := range c.barriers {
			stages |= b.before.Stages
		}
		c.event.state.Store(q.hazards.SetEvent(stages))
	}
	c.event.set.Store(true)
}

// blocks reports whether a command has to wait for the host.
func blocks(c command) bool {
	wait, ok := c.(*waitEvents)
	return ok && slices.ContainsFunc(wait.events, func(e *Event) bool { return !e.set.Load() })
}

func (b *CommandBuffer) barriersOf(info *vk.DependencyInfo) []barrier {
	all := b.barriers.take(int(info.MemoryBarrierCount + info.BufferMemoryBarrierCount + info.ImageMemoryBarrierCount))[:0]
	for _, m := range slice(info.PMemoryBarriers, info.MemoryBarrierCount) {
		all = append(all, barrier{before: scope(m.SrcStageMask, m.SrcAccessMask), after: scope(m.DstStageMask, m.DstAccessMask)})
	}
	for _, m := range slice(info.PBufferMemoryBarriers, info.BufferMemoryBarrierCount) {
		all = append(all, barrier{
			before: scope(m.SrcStageMask, m.SrcAccessMask), after: scope(m.DstStageMask, m.DstAccessMask),
			buffer: get[Buffer](m.Buffer), offset: m.Offset, size: m.Size,
		})
	}
	for _, m := range slice(info.PImageMemoryBarriers, info.ImageMemoryBarrierCount) {
		all = append(all, barrier{
			before: scope(m.SrcStageMask, m.SrcAccessMask), after: scope(m.DstStageMask, m.DstAccessMask),
			image: get[Image](m.Image), subresources: m.SubresourceRange, oldLayout: m.OldLayout, newLayout: m.NewLayout,
		})
	}
	return all
}

func (b *CommandBuffer) CmdPipelineBarrier2(info *vk.DependencyInfo) {
	b.add(b.pipelineBarriers.put(pipelineBarrier{b.barriersOf(info)}))
}

func (b *CommandBuffer) CmdSetEvent2(event vk.Event, info *vk.DependencyInfo) {
	b.add(&setEvent{get[Event](event), b.barriersOf(info)})
}

func (b *CommandBuffer) CmdResetEvent2(event vk.Event, stages uint64) {
	b.add(&resetEvent{get[Event](event), stages})
}

func (b *CommandBuffer) CmdWaitEvents2(events []vk.Event, infos []vk.DependencyInfo) {
	for i := range events {
		b.waitEvents(events[i:i+1], &infos[i])
	}
}

func (b *CommandBuffer) waitEvents(events []vk.Event, info *vk.DependencyInfo) {
	b.add(&waitEvents{convert(events, func(e *vk.Event) *Event { return get[Event](*e) }), b.barriersOf(info)})
}
