//go:build !linux

package alloc

func preferHugePages([]byte) {}

func systemHas(int) bool { return true }
