//go:build !linux

package driver

func heapSize() uint64 { return usualHeap }
