package driver

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/vk"
)

func (r *rig) timeline() vk.Semaphore {
	return create(r, r.CreateSemaphore, vk.SemaphoreCreateInfo{PNext: vk.Link(&vk.SemaphoreTypeCreateInfo{SemaphoreType: vk.SemaphoreTypeTimeline}, nil)})
}

// between runs commands after a wait and before a signal.
func between(wait vk.SemaphoreSubmitInfo, commands vk.CommandBuffer, signal vk.SemaphoreSubmitInfo) []vk.SubmitInfo2 {
	return []vk.SubmitInfo2{{
		WaitSemaphoreInfoCount: 1, PWaitSemaphoreInfos: &wait, SignalSemaphoreInfoCount: 1, PSignalSemaphoreInfos: &signal,
		CommandBufferInfoCount: 1, PCommandBufferInfos: &vk.CommandBufferSubmitInfo{CommandBuffer: commands},
	}}
}

func TestWaitsMayComeBeforeTheirSignals(t *testing.T) {
	r := newRig(t)
	buffer, data := r.buffer(0, 0)
	timeline, binary, fence := r.timeline(), create(r, r.CreateSemaphore, vk.SemaphoreCreateInfo{}), create(r, r.CreateFence, vk.FenceCreateInfo{})
	at := func(value uint64) vk.SemaphoreSubmitInfo {
		return vk.SemaphoreSubmitInfo{Semaphore: timeline, Value: value}
	}
	fill := r.record(func(b *CommandBuffer) { b.CmdFillBuffer(buffer, 0, 4, 7) })
	copying := r.record(func(b *CommandBuffer) { b.CmdCopyBuffer(buffer, buffer, []vk.BufferCopy{{DstOffset: 4, Size: 4}}) })
	r.ok(r.queues[0].QueueSubmit2(between(vk.SemaphoreSubmitInfo{Semaphore: binary}, copying, at(9)), fence))
	r.ok(r.queues[1].QueueSubmit2(between(at(5), fill, vk.SemaphoreSubmitInfo{Semaphore: binary}), 0))
	r.ok(r.SignalSemaphore(&vk.SemaphoreSignalInfo{Semaphore: timeline, Value: 4}))
	r.expect(r.GetFenceStatus(fence), vk.NotReady)
	r.expect(r.WaitForFences([]vk.Fence{fence}, 1, 1000), vk.Timeout)
	both := vk.SemaphoreWaitInfo{SemaphoreCount: 2, PSemaphores: &[]vk.Semaphore{timeline, timeline}[0], PValues: &[]uint64{9, 4}[0], Flags: vk.SemaphoreWaitAnyBit}
	r.ok(r.WaitSemaphores(&both, 0))
	expectEqual(t, data, 0, 0)

	time.AfterFunc(time.Millisecond, func() { r.SignalSemaphore(&vk.SemaphoreSignalInfo{Semaphore: timeline, Value: 5}) })
	both.Flags = 0
	r.ok(r.WaitSemaphores(&both, forever))
	r.ok(r.GetFenceStatus(fence))
	expectEqual(t, data, 7, 7)

	// The binary semaphore's signal has been used up.
	r.ok(r.ResetFences([]vk.Fence{fence}))
	r.ok(r.queues[0].QueueSubmit2(between(vk.SemaphoreSubmitInfo{Semaphore: binary}, copying, at(10)), fence))
	r.expect(r.GetFenceStatus(fence), vk.NotReady)
}

func TestACommandBufferStopsAtAnEventUntilTheHostSetsIt(t *testing.T) {
	r := newRig(t)
	buffer, data := r.buffer(0)
	k, fromHost, toHost := r.onBuffer(increment, buffer), create(r, r.CreateEvent, vk.EventCreateInfo{}), create(r, r.CreateEvent, vk.EventCreateInfo{})
	r.ok(r.submit(r.record(func(b *CommandBuffer) {
		k.once(b)
		b.CmdSetEvent(toHost, 0)
		b.CmdWaitEvents([]vk.Event{toHost, fromHost}, 0, 0, nil, nil, nil)
		k.once(b)
		b.CmdResetEvent(toHost, 0)
	}), 0))
	r.expect(r.GetEventStatus(toHost), vk.EventSet)
	expectEqual(t, data, 1)
	r.ok(r.SetEvent(fromHost))
	r.ok(r.DeviceWaitIdle())
	r.expect(r.GetEventStatus(toHost), vk.EventReset)
	expectEqual(t, data, 2)
}

func TestWorkThatMayBeLongLeavesTheApplicationFree(t *testing.T) {
	r := newRig(t)
	buffer, data := r.buffer(0)
	k := r.onBuffer(declareData+"@compute @workgroup_size(1) fn main() { while data[0] == 0 {} }", buffer)
	fence, commands := create(r, r.CreateFence, vk.FenceCreateInfo{}), r.record(k.once)
	r.ok(r.start(commands, fence))
	r.expect(r.WaitForFences([]vk.Fence{fence}, 1, 1000), vk.Timeout)
	r.watchdog.stop(context.Canceled)
	r.expect(r.DeviceWaitIdle(), vk.ErrorDeviceLost)
	expectEqual(t, data, 0)
}

func TestTheTimeOfADispatchIsGuessedFromTheLast(t *testing.T) {
	p := &Pipeline{}
	of := func(groups uint32) *dispatch { return &dispatch{pipeline: p, groups: [3]uint32{groups, 2, 1}} }
	unknown := expectedTime([]command{of(1)})
	of(10).took(time.Millisecond)
	expectEqual(t, []time.Duration{
		unknown, expectedTime([]command{of(20), endLabel{}, of(10)}), expectedTime([]command{of(1 << 30)}), expectedTime([]command{&dispatch{pipeline: p, indirect: &box{}}}),
	}, longWork, 3*time.Millisecond, longWork, time.Millisecond)
}

func TestTimestamps(t *testing.T) {
	r := newRig(t)
	buffer, copied := r.buffer(9, 9, 9, 9, 9, 9)
	pool := create(r, r.CreateQueryPool, vk.QueryPoolCreateInfo{QueryType: vk.QueryTypeTimestamp, QueryCount: 3})
	r.run(func(b *CommandBuffer) {
		b.CmdWriteTimestamp(0, pool, 2)
		b.CmdResetQueryPool(pool, 0, 3)
		b.CmdWriteTimestamp(0, pool, 0)
		b.CmdWriteTimestamp(0, pool, 1)
		b.CmdCopyQueryPoolResults(pool, 0, 3, buffer, 0, 8, vk.QueryResultWithAvailabilityBit)
	})
	times := make([]uint64, 3)
	r.expect(r.GetQueryPoolResults(pool, 0, 3, lockstep.Bytes(times), 8, vk.QueryResult64Bit), vk.NotReady)
	if times[0] == 0 || times[1] < times[0] {
		t.Errorf("the times are %v", times)
	}
	expectEqual(t, copied, uint32(times[0]), 1, uint32(times[1]), 1, 9, 0)
}

func TestManyThreadsSubmitAndWait(t *testing.T) {
	const rounds = 300
	r := newRig(t)
	var threads sync.WaitGroup
	for _, q := range r.queues {
		buffer, data := r.buffer(0)
		commands, fence := r.record(r.onBuffer(increment, buffer).once), create(r, r.CreateFence, vk.FenceCreateInfo{})
		threads.Go(func() {
			for i := range uint32(rounds) {
				q.QueueSubmit([]vk.SubmitInfo{{CommandBufferCount: 1, PCommandBuffers: &commands}}, fence)
				if result := r.WaitForFences([]vk.Fence{fence}, 1, forever); result != vk.Success || data[0] != i+1 {
					t.Errorf("round %d gave %d, and counted %d", i, result, data[0])
					return
				}
				r.ResetFences([]vk.Fence{fence})
			}
		})
		threads.Go(func() {
			for range rounds {
				memory, _ := r.memory(1)
				r.FreeMemory(memory)
			}
		})
	}
	threads.Wait()
}

func TestCreatingAndDestroyingLeaksNothing(t *testing.T) {
	const cycles = 1000 // the library's tests measure the whole process, over more
	cycle := func() {
		r := openRig(t)
		defer r.close()
		buffer, _ := r.buffer(0)
		stage := r.stage(increment)
		k := r.kernel(stage, storage)
		r.UpdateDescriptorSets([]vk.WriteDescriptorSet{k.write(0, storage, buffer, 4)}, nil)
		r.run(k.once)
		r.DestroyPipeline(k.pipeline)
		r.DestroyPipelineLayout(k.layout)
		r.DestroyDescriptorSetLayout(k.setLayout)
		r.DestroyShaderModule(stage.Module)
		r.DestroyBuffer(buffer)
		r.FreeMemory(r.lastMemory)
	}
	measure := func() (slots, goroutines int, heap int64) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(handles.made) - len(handles.free), runtime.NumGoroutine(), int64(stats.HeapAlloc)
	}
	cycle()
	slots, goroutines, heap := measure()
	for range cycles {
		cycle()
	}
	if s, g, h := measure(); s != slots || g > goroutines+runtime.NumCPU() || h-heap > 64<<10 {
		t.Errorf("%d cycles left %d handles, %d goroutines and %d bytes", cycles, s-slots, g-goroutines, h-heap)
	}
}
