//go:build !linux && !darwin && !windows

package alloc

func machineMemory() int64 { return unknownMemory }
