//go:build unix

package alloc

import "golang.org/x/sys/unix"

func mapPages(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// Unmap gives back all that Map returned. That cannot fail.
func Unmap(bytes []byte) { _ = unix.Munmap(bytes) }
