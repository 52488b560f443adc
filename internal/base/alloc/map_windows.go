package alloc

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapPages(size int) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), nil
}

// Unmap gives back all that Map returned. That cannot fail.
func Unmap(bytes []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&bytes[0])), 0, windows.MEM_RELEASE)
}
