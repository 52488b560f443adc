package data

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for 2 MiB pages under bytes, which are yet to be touched.
// A kernel that walks down the columns of a matrix otherwise misses the TLB on
// every row. It is only advice, so a refusal does not matter.
func preferHugePages(bytes []byte) {
	const hugePage = 2 << 20
	if len(bytes) >= hugePage {
		skip := -int(uintptr(unsafe.Pointer(&bytes[0]))) & (os.Getpagesize() - 1)
		_ = unix.Madvise(bytes[skip:], unix.MADV_HUGEPAGE)
	}
}
