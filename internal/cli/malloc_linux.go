//go:build !novulkan

package cli

import (
	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Linking Vulkan makes the C library start Go's threads, and glibc reserves 64
// MiB of addresses for each one's heap. Under ulimit -v that would abort the
// process on a machine with many cores, so there the threads share a heap.
func init() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return
	}
	if mallopt, err := purego.Dlsym(purego.RTLD_DEFAULT, "mallopt"); err == nil {
		const arenaMax = ^uintptr(7) // M_ARENA_MAX, which is -8
		purego.SyscallN(mallopt, arenaMax, 1)
	}
}
