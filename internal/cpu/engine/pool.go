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
// increasing order, so one that waits for an earlier one always finishes. For later ones, see Waiter.
type Pool struct {
	NewWorker func() Worker
	// Batch is the most workgroups that a thread claims at once. It should be 1
	// for a kernel whose workgroups may wait for each other.
	Batch uint64

	idle Spares[dispatch]
}

// dispatch is the state of one Run, kept so that the next allocates nothing.
type dispatch struct {
	shares []*share
	faults []*Faults // of the shares that took part
	cancel func()
	helper func() // help, in a form that a go statement need not allocate for

	job       *Job
	threads   uint64
	batch     uint64
	offers    atomic.Int32 // shares that no thread has taken yet
	busy      countdown    // helpers' shares that are taken or on offer
	recovered atomic.Pointer[workerPanic]
	newWorker func() Worker
	guests    atomic.Int32 // of all shares

	_    [64]byte // keeps the polled flag and the contended counter on their own cache lines
	stop atomic.Uint32
	_    [64]byte
	next atomic.Uint64
	_    [64]byte
}

// share is one thread's part in a dispatch.
type share struct {
	Worker
	guests []guest
	faults []*Faults // its own and its guests', once they have ended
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
	d := p.prepare(threads)
	d.job, d.threads, d.batch = job, uint64(threads), max(p.Batch, 1)
	d.next.Store(0)
	d.stop.Store(0) // a worker may have ended the last one
	var disarm func() bool
	if ctx.Done() != nil {
		disarm = context.AfterFunc(ctx, d.cancel)
	}

	d.run(d.shares[:threads])

	// Once the context has fired, it may still write to d, so that is dropped.
	reusable := disarm == nil || disarm()
	if failure := d.recovered.Load(); failure != nil {
		panic(failure.value)
	}
	faults := MergeFaults(d.faults...)
	d.job = nil
	if !reusable {
		return faults, context.Cause(ctx)
	}
	p.idle.Put(d)
	return faults, nil
}

func (p *Pool) prepare(threads int) *dispatch {
	d := p.idle.Get()
	if d == nil {
		d = new(dispatch)
		d.cancel, d.helper, d.newWorker = func() { d.stop.Store(1) }, d.help, p.NewWorker
	}
	for len(d.shares) < threads {
		s := &share{Worker: p.NewWorker()}
		if waiter, ok := s.Worker.(Waiter); ok {
			waiter.OnWait(func() { d.makeWay(s) })
		}
		d.shares = append(d.shares, s)
	}
	return d
}

// run does the first of shares, and offers the others to helpers.
// Waking a thread can take longer than a small dispatch, so it withdraws the
// offers that are left when it runs out of workgroups.
func (d *dispatch) run(shares []*share) {
	for _, m := range shares {
		m.faults = m.faults[:0]
	}
	if helpers := len(shares) - 1; helpers == 0 {
		d.work(shares[0])
	} else {
		d.busy.start(helpers)
		d.offers.Store(int32(helpers))
		for range helpers - d.job.Workers.acquire(d, helpers) {
			go d.helper()
		}
		d.work(shares[0])
		d.busy.subtract(d.offers.Swap(0))
		d.job.Workers.release(d)
		d.busy.wait()
	}

	d.faults = d.faults[:0]
	for _, m := range shares {
		d.faults = append(d.faults, m.faults...)
	}
}

// help takes an offer, if one is left.
func (d *dispatch) help() {
	for n := d.offers.Load(); n > 0; n = d.offers.Load() {
		if d.offers.CompareAndSwap(n, n-1) {
			workers := d.job.Workers // the job may be gone once d.busy has ended
			d.work(d.shares[n])
			if d.busy.subtract(1) {
				workers.signalFinished(d)
			}
			return
		}
	}
}

func (d *dispatch) work(w *share) {
	defer func() {
		if value := recover(); value != nil {
			d.recovered.Store(&workerPanic{value})
			d.cancel()
		}
	}()
	w.Begin(d.job, &d.stop)
	for d.runNext(w.Worker) || len(w.guests) > 0 {
		d.resumeGuests(w)
	}
	w.faults = append(w.faults, w.End())
}

// runNext runs a batch of workgroups, and reports whether there was one.
func (d *dispatch) runNext(w Worker) bool {
	if d.stop.Load() != 0 {
		return false
	}
	first, end := d.claim()
	if first == end {
		return false
	}
	w.Run(first, end)
	if d.job.Extent != nil {
		d.job.Extent.add(first, end, d.stop.Load() == 0)
	}
	if d.job.Progress != nil {
		d.job.Progress.Add(end - first)
	}
	return true
}

// claim takes the next workgroups. Batches shrink towards the end, so that the
// threads finish together even if one, on a shared core, is half as fast.
func (d *dispatch) claim() (first, end uint64) {
	total := d.job.NumGroups()
	for {
		first = d.next.Load()
		left := total - first
		end = first + min(left, d.batch, max(1, left/(3*d.threads)))
		if d.next.CompareAndSwap(first, end) {
			return first, end
		}
	}
}
