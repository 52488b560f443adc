package engine

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// event is an event count: goroutines wait for it to advance. It is a futex, so
// one system call wakes them all.
type event struct {
	events   atomic.Uint32
	sleepers atomic.Int32
}

// Operations of futex(2).
const (
	futexWaitPrivate = 128
	futexWakePrivate = 129
)

func (e *event) count() uint32 { return e.events.Load() }

// signal counts an event, and wakes up to n sleepers.
func (e *event) signal(n int) {
	e.events.Add(1)
	if e.sleepers.Load() > 0 {
		syscall.RawSyscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(&e.events)), futexWakePrivate, uintptr(n))
	}
}

// wait sleeps for limit at most, and reports whether the count is no longer seen.
func (e *event) wait(seen uint32, limit time.Duration) bool {
	if e.poll(seen) {
		return true
	}
	timeout := syscall.NsecToTimespec(limit.Nanoseconds())
	e.sleepers.Add(1)
	futexWait(&e.events, seen, &timeout)
	e.sleepers.Add(-1)
	return e.count() != seen
}

// poll is wait for about as long as sleeping and being woken would take.
func (e *event) poll(seen uint32) bool {
	const spinTime, mostRounds = 50 * time.Microsecond, 2000 // a test's fake clock may stand still
	for start, round := time.Now(), 0; round < mostRounds && time.Since(start) < spinTime; round++ {
		for range 64 {
			if e.count() != seen {
				return true
			}
		}
	}
	return false
}

// futexWait first gives its processor back to Go's scheduler. syscall.Syscall6
// would keep it from the program's other goroutines for up to 10 ms.
//
//go:nosplit
//go:norace
func futexWait(word *atomic.Uint32, seen uint32, timeout *syscall.Timespec) {
	entersyscallblock()
	syscall.RawSyscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWaitPrivate, uintptr(seen), uintptr(unsafe.Pointer(timeout)), 0, 0)
	exitsyscall()
}

// The runtime promises to keep these two for linkname (go.dev/issue/67401).

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
