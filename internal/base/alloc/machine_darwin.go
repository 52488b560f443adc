package alloc

import "golang.org/x/sys/unix"

func machineMemory() int64 {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return unknownMemory
	}
	return int64(size)
}
