package driver

import "golang.org/x/sys/unix"

// heapSize returns the machine's memory.
func heapSize() uint64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return usualHeap
	}
	return uint64(info.Totalram) * uint64(info.Unit)
}
