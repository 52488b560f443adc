package engine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// affinity keeps a device's helpers off the core that dispatches.
//
// Linux likes to wake a thread on its waker's core, expecting the waker to sleep,
// and in a virtual machine it does not count a halted core as free. The helper then
// waits behind the thread that it was to help until the next balancing of loads,
// which is longer than most dispatches. All of this is advice, so errors do not matter.
type affinity struct {
	avoided atomic.Int32 // the core, plus one; zero for none

	mu      sync.Mutex
	threads map[int]unix.CPUSet // where each helper could run when it joined
}

// join binds the calling goroutine to its thread, which is a helper until leave.
func (a *affinity) join() (leave func()) {
	var allowed unix.CPUSet
	runtime.LockOSThread()
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return runtime.UnlockOSThread
	}
	thread := unix.Gettid()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.threads == nil {
		a.threads = map[int]unix.CPUSet{}
	}
	a.threads[thread] = allowed
	a.restrict(thread, allowed)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.threads, thread)
		_ = unix.SchedSetaffinity(0, &allowed)
		runtime.UnlockOSThread()
	}
}

// avoidCaller moves the helpers off the caller's core. That seldom changes.
func (a *affinity) avoidCaller() {
	var core int32
	unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
	if a.avoided.Swap(core+1) == core+1 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for thread, allowed := range a.threads {
		a.restrict(thread, allowed)
	}
}

func (a *affinity) restrict(thread int, allowed unix.CPUSet) {
	if core := int(a.avoided.Load()) - 1; core >= 0 && allowed.Count() > 1 {
		allowed.Clear(core)
		_ = unix.SchedSetaffinity(thread, &allowed)
	}
}
