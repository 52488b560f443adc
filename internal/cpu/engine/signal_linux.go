package engine

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// signal counts events, and lets goroutines wait for the next. It is a futex, so
// one system call wakes them all.
type signal struct {
	events   atomic.Uint32
	sleepers atomic.Int32
}

// Operations of futex(2).
const (
	futexWaitPrivate = 128
	futexWakePrivate = 129
)

func (s *signal) count() uint32 { return s.events.Load() }

// raise counts an event, and wakes up to n sleepers.
func (s *signal) raise(n int) {
	s.events.Add(1)
	if s.sleepers.Load() > 0 {
		syscall.RawSyscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(&s.events)), futexWakePrivate, uintptr(n))
	}
}

// await waits for limit at most, and reports whether the count is no longer seen.
func (s *signal) await(seen uint32, limit time.Duration) bool {
	if s.poll(seen) {
		return true
	}
	timeout := syscall.NsecToTimespec(limit.Nanoseconds())
	s.sleepers.Add(1)
	futexWait(&s.events, seen, &timeout)
	s.sleepers.Add(-1)
	return s.count() != seen
}

// poll is await for about as long as sleeping and being woken would take.
func (s *signal) poll(seen uint32) bool {
	const vigil, mostRounds = 50 * time.Microsecond, 2000 // a test's fake clock may stand still
	for start, round := time.Now(), 0; round < mostRounds && time.Since(start) < vigil; round++ {
		for range 64 {
			if s.count() != seen {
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
