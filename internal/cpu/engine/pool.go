package engine

import (
	"context"
	"runtime"
	"sync/atomic"
)

// Worker runs workgroups on one thread at a time, and is reused between dispatches.
type Worker interface {
	// Begin prepares for a dispatch. The worker polls *stop on the back edges of
	// loops, and abandons its workgroups once that is not zero.
	Begin(job *Job, stop *atomic.Uint32)
	// Run runs the workgroups from first up to end, in order.
	Run(first, end uint64)
	// End forgets the job and returns the set that its faults are in.
	End() *Faults
}

// Pool is a Kernel that spreads workgroups over Workers. Workgroups start in
// increasing order, so one that waits for an earlier one always finishes.
type Pool struct {
	NewWorker func() Worker
	// Batch is the most workgroups that a thread claims at once. It should be 1
	// for a kernel whose workgroups may wait for each other.
	Batch uint64

	idle Spares[crew]
}

// crew is the state of one dispatch, kept so that the next allocates nothing.
type crew struct {
	members []*member
	faults  []*Faults // of the members that took part
	cancel  func()
	helper  func() // help, in a form that a go statement need not allocate for

	job       *Job
	threads   uint64
	batch     uint64
	offers    atomic.Int32 // members that nobody works as yet
	busy      countdown    // helpers' members that are at work or on offer
	recovered atomic.Pointer[workerPanic]

	_    [64]byte // keeps the polled flag and the contended counter on their own cache lines
	stop atomic.Uint32
	_    [64]byte
	next atomic.Uint64
	_    [64]byte
}

// member is a worker, and the faults of its part in a dispatch.
type member struct {
	Worker
	faults *Faults
}

// workerPanic carries a panic from a helper to the caller of Run.
type workerPanic struct{ value any }

// Run implements Kernel.
func (p *Pool) Run(ctx context.Context, job *Job) ([]Fault, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	threads := job.Threads
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	threads = int(min(uint64(threads), job.NumGroups()))
	if threads == 0 {
		return nil, nil
	}
	c := p.hire(threads)
	c.job, c.threads, c.batch = job, uint64(threads), max(p.Batch, 1)
	c.next.Store(0)
	var disarm func() bool
	if ctx.Done() != nil {
		disarm = context.AfterFunc(ctx, c.cancel)
	}

	c.run(c.members[:threads])

	// Once the context has fired, it may still write to the crew, so that is dropped.
	reusable := disarm == nil || disarm()
	if failure := c.recovered.Load(); failure != nil {
		panic(failure.value)
	}
	faults := MergeFaults(c.faults...)
	c.job = nil
	if !reusable {
		return faults, context.Cause(ctx)
	}
	p.idle.Put(c)
	return faults, nil
}

func (p *Pool) hire(threads int) *crew {
	c := p.idle.Get()
	if c == nil {
		c = new(crew)
		c.cancel, c.helper = func() { c.stop.Store(1) }, c.help
	}
	for len(c.members) < threads {
		c.members = append(c.members, &member{Worker: p.NewWorker()})
	}
	return c
}

// run does the dispatch as the first of members, and offers the others to helpers.
// Waking a thread can take longer than a small dispatch, so it withdraws the
// offers that are left when it runs out of workgroups.
func (c *crew) run(members []*member) {
	for _, m := range members {
		m.faults = nil
	}
	if helpers := len(members) - 1; helpers == 0 {
		c.work(members[0])
	} else {
		c.busy.start(helpers)
		c.offers.Store(int32(helpers))
		for range helpers - c.summon(helpers) {
			go c.helper()
		}
		c.work(members[0])
		c.busy.subtract(c.offers.Swap(0))
		c.dismiss()
		c.busy.wait()
	}

	c.faults = c.faults[:0]
	for _, m := range members {
		if m.faults != nil {
			c.faults = append(c.faults, m.faults)
		}
	}
}

// help takes an offer, if one is left.
func (c *crew) help() {
	for n := c.offers.Load(); n > 0; n = c.offers.Load() {
		if c.offers.CompareAndSwap(n, n-1) {
			c.work(c.members[n])
			if c.busy.subtract(1) {
				c.announceEnd()
			}
			return
		}
	}
}

func (c *crew) work(w *member) {
	defer func() {
		if value := recover(); value != nil {
			c.recovered.Store(&workerPanic{value})
			c.cancel()
		}
	}()
	w.Begin(c.job, &c.stop)
	for c.stop.Load() == 0 {
		first, end := c.claim()
		if first == end {
			break
		}
		w.Run(first, end)
		if c.job.Progress != nil {
			c.job.Progress.Add(end - first)
		}
	}
	w.faults = w.End()
}

// claim takes the next workgroups. Batches shrink towards the end, so that the
// threads finish together even if one, on a shared core, is half as fast.
func (c *crew) claim() (first, end uint64) {
	total := c.job.NumGroups()
	for {
		first = c.next.Load()
		left := total - first
		end = first + min(left, c.batch, max(1, left/(3*c.threads)))
		if c.next.CompareAndSwap(first, end) {
			return first, end
		}
	}
}
