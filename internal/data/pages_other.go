//go:build !linux

package data

func preferHugePages([]byte) {}
