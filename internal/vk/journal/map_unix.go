//go:build unix

package journal

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapShared maps the start of a file, for the life of the process.
func mapShared(f *os.File, size int) (unsafe.Pointer, error) {
	page, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return unsafe.Pointer(unsafe.SliceData(page)), err
}
