package driver

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/internal/vk/hazard"
)

// scheduler runs the work of a device's queues, one command at a time: a dispatch
// or a large copy has all the cores to itself.
//
// Whichever thread makes work ready, by submitting it or by signalling what it waits
// for, runs it before returning, unless another is running work already. Waking a
// thread would take longer than most submissions do. Work that may be long goes to
// a goroutine instead, so that the application's timers and event loop go on.
type scheduler struct {
	watchdog watchdog
	queues   []*Queue

	mu        sync.Mutex // guards what follows, and all submissions, fences and semaphores
	submitted uint64     // the number of submissions so far
	running   bool
	retired   []func()      // what frees objects that the running work might be using
	lost      bool          // the device
	changed   chan struct{} // closed when a wait may have ended; nil if there is none
}

// Queue is a VkQueue.
type Queue struct {
	object
	handle      vk.Queue
	device      *Device
	queueLabels labels
	pending     []*submission
	hazards     *hazard.Queue // nil without a check

	// These belong to the thread that is running work.
	current       *submission
	commandLabels labels
	dispatch      lockstep.Dispatch
}

// submission is a VkSubmitInfo2, and how far it has run.
type submission struct {
	serial         uint64
	waits, signals []semaphoreOperation
	buffers        [][]command // what is left of each command buffer
	fence          *Fence
	labels         labels
	expected       time.Duration // to run for
	begun          bool
}

func (q *Queue) QueueSubmit2(infos []vk.SubmitInfo2, fence vk.Fence) vk.Result {
	all := make([]submission, max(len(infos), 1)) // a fence alone needs one too
	for i, info := range infos {
		s := &all[i]
		s.waits = semaphoreOperations(slice(info.PWaitSemaphoreInfos, info.WaitSemaphoreInfoCount))
		s.signals = semaphoreOperations(slice(info.PSignalSemaphoreInfos, info.SignalSemaphoreInfoCount))
		s.labels = q.queueLabels
		for _, c := range slice(info.PCommandBufferInfos, info.CommandBufferInfoCount) {
			commands := get[CommandBuffer](c.CommandBuffer).executable()
			s.buffers, s.expected = append(s.buffers, commands), s.expected+expectedTime(commands)
		}
	}
	all[len(all)-1].fence = optional[Fence](fence)
	d := q.device
	return d.update(func() {
		for i := range all {
			d.submitted++
			all[i].serial = d.submitted
			q.pending = append(q.pending, &all[i])
			if q.hazards != nil {
				q.hazards.Submit()
			}
		}
	})
}

// update changes what the lock guards, and then runs the work that is ready.
func (d *Device) update(change func()) vk.Result {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.lost {
		change()
		d.announce()
		d.runReady(false)
	}
	if d.lost {
		return vk.ErrorDeviceLost
	}
	return vk.Success
}

// runReady is called with the lock held, and releases it while commands run.
func (d *Device) runReady(inBackground bool) {
	if d.running {
		return
	}
	last := d.submitted
	for q := d.nextReady(); q != nil; q = d.nextReady() {
		s := q.pending[0]
		// With their later submissions, other threads could keep this one here for ever.
		if !inBackground && (s.expected >= longWork || s.serial > last) {
			go func() {
				d.mu.Lock()
				defer d.mu.Unlock()
				d.runReady(true)
			}()
			return
		}
		if q.hazards != nil && !s.begun {
			q.checkBeginning(s)
		}
		for _, wait := range s.waits {
			wait.consume()
		}
		s.waits, s.begun, d.running = nil, true, true
		d.mu.Unlock()
		err := q.run(s)
		d.mu.Lock()
		d.running = false
		switch {
		case err != nil:
			d.lost = true
			say("the device is lost: %v", err)
		case len(s.buffers) == 0:
			q.finish(s)
		}
		for _, free := range d.retired {
			free()
		}
		d.retired = nil
		d.announce()
	}
}

// nextReady returns the queue with the oldest submission that can go on, or nil.
func (d *Device) nextReady() (oldest *Queue) {
	for _, q := range d.queues {
		if !d.lost && len(q.pending) > 0 && q.pending[0].ready() && (oldest == nil || q.pending[0].serial < oldest.pending[0].serial) {
			oldest = q
		}
	}
	return oldest
}

func (s *submission) ready() bool {
	if slices.ContainsFunc(s.waits, func(o semaphoreOperation) bool { return !o.reached() }) {
		return false
	}
	// Waits that are still to be consumed are progress, whatever follows them.
	return len(s.waits) > 0 || len(s.buffers) == 0 || len(s.buffers[0]) == 0 || !blocks(s.buffers[0][0])
}

// run runs a submission's commands to their end, or to an event that is not set.
func (q *Queue) run(s *submission) (err error) {
	defer func() {
		q.current = nil
		if recovered := recover(); recovered != nil {
			err = reasonOf(recovered)
		}
	}()
	for q.current = s; len(s.buffers) > 0; s.buffers = s.buffers[1:] {
		for i, c := range s.buffers[0] {
			if blocks(c) {
				s.buffers[0] = s.buffers[0][i:]
				return nil
			}
			if q.hazards != nil {
				q.runChecked(c)
			} else {
				c.run(q)
			}
		}
	}
	return nil
}

func (q *Queue) finish(s *submission) {
	if q.hazards != nil {
		q.checkEnd(s)
	}
	for _, signal := range s.signals {
		signal.signal()
	}
	if s.fence != nil {
		s.fence.signalled = true
	}
	if q.pending[0] = nil; len(q.pending) == 1 {
		q.pending = q.pending[:0]
	} else {
		q.pending = q.pending[1:]
	}
}

// announce wakes the threads in await.
func (d *Device) announce() {
	if d.changed != nil {
		close(d.changed)
		d.changed = nil
	}
}

// forever is the timeout of a wait that has none.
const forever = 1<<64 - 1

// pollPause is how long, in nanoseconds, a poll may wait while another thread runs
// work. A thread that spins would take a core from it.
const pollPause = 2_000_000

// await waits for a condition, which it tests under the lock.
func (d *Device) await(nanoseconds uint64, done func() bool) vk.Result {
	var expired <-chan time.Time
	d.mu.Lock()
	defer d.mu.Unlock()
	if nanoseconds == 0 && d.running {
		nanoseconds = pollPause
	}
	for {
		switch {
		case d.lost:
			return vk.ErrorDeviceLost
		case done():
			return vk.Success
		case nanoseconds == 0:
			return vk.Timeout
		case expired == nil && nanoseconds < 1<<62:
			expired = time.After(time.Duration(nanoseconds))
		}
		if !d.sleep(expired) {
			nanoseconds = 0
		}
	}
}

// sleep releases the lock until the next announcement, and reports whether that came in time.
func (d *Device) sleep(expired <-chan time.Time) bool {
	if d.changed == nil {
		d.changed = make(chan struct{})
	}
	changed := d.changed
	d.mu.Unlock()
	defer d.mu.Lock()
	select {
	case <-changed:
		return true
	case <-expired:
		return false
	}
}

// seenBusy is for the host, which learns from an idle queue what it would from a fence.
func (q *Queue) seenBusy() bool {
	if len(q.pending) == 0 && q.hazards != nil {
		q.device.observe(q.hazards.Signal(vk.PipelineStage2AllCommandsBit))
	}
	return len(q.pending) > 0
}

func (q *Queue) QueueWaitIdle() vk.Result {
	return q.device.await(forever, func() bool { return !q.seenBusy() })
}

func (d *Device) DeviceWaitIdle() vk.Result {
	return d.await(forever, func() bool { return !slices.ContainsFunc(d.queues, (*Queue).seenBusy) })
}

// retire frees an object once no command is running, so that an application that
// destroys it too soon cannot make a shader touch what is no longer the device's.
func (d *Device) retire(free func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.running {
		d.retired = append(d.retired, free)
	} else {
		free()
	}
}

// shutDown abandons any work that the application has not waited for.
func (d *Device) shutDown() {
	d.watchdog.stop(fmt.Errorf("it was destroyed while in use: %w", context.Canceled))
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.lost = true; d.running; {
		d.sleep(nil)
	}
}
