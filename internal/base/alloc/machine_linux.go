package alloc

import (
	"math"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// machineMemory heeds a container's limit, and what ulimit leaves.
func machineMemory() int64 {
	size := uint64(unknownMemory)
	if info := new(unix.Sysinfo_t); unix.Sysinfo(info) == nil {
		size = uint64(info.Totalram) * uint64(info.Unit)
	}
	size = min(size, firstNumber("/sys/fs/cgroup/memory/memory.limit_in_bytes"), firstNumber("/sys/fs/cgroup/memory.max"))
	groups, _ := os.ReadFile("/proc/self/cgroup")
	_, group, _ := strings.Cut(strings.TrimSpace(string(groups)), "0::")
	for ; len(group) > 1; group = path.Dir(group) {
		size = min(size, firstNumber("/sys/fs/cgroup"+group+"/memory.max"))
	}
	if limit := new(unix.Rlimit); unix.Getrlimit(unix.RLIMIT_AS, limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		mapped := firstNumber("/proc/self/statm") * uint64(os.Getpagesize())
		size = min(size, limit.Cur-min(mapped, limit.Cur/8*7))
	}
	return int64(size)
}

// firstNumber returns the one that a file starts with, or else the greatest.
func firstNumber(file string) uint64 {
	text, _ := os.ReadFile(file)
	first, _, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	n, err := strconv.ParseUint(first, 10, 64)
	if err != nil {
		return math.MaxUint64
	}
	return n
}
