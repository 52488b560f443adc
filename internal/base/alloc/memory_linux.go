package alloc

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// preferHugePages asks for 2 MiB pages under bytes, which are yet to be touched.
// A kernel that walks down the columns of a matrix otherwise misses the TLB on
// every row. It is only advice, so a refusal does not matter.
func preferHugePages(bytes []byte) {
	if len(bytes) >= hugePage {
		skip := -int(uintptr(unsafe.Pointer(&bytes[0]))) & (os.Getpagesize() - 1)
		_ = unix.Madvise(bytes[skip:], unix.MADV_HUGEPAGE)
	}
}

func preferSmallPages(bytes []byte) { _ = unix.Madvise(bytes, unix.MADV_NOHUGEPAGE) }

// systemHas reports whether size bytes can be mapped now, within ulimit -v and
// the kernel's rule on overcommitting.
func systemHas(size int) bool {
	mapping, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return err == nil && unix.Munmap(mapping) == nil
}
