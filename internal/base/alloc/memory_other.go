//go:build !linux

package alloc

func preferHugePages([]byte) {}

func preferSmallPages([]byte) {}

func systemHas(int) bool { return true }
