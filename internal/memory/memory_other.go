//go:build !linux

package memory

func preferHugePages([]byte) {}

func systemHas(int) bool { return true }
