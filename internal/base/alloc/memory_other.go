//go:build !linux

package alloc

func preferHugePages([]byte) {}

func systemHas(int) bool { return true }

// Warm readies the heap for about size bytes of small objects, on Linux only.
func Warm(size int) {}
