package journal

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// mapShared maps the start of a file, for the life of the process.
func mapShared(f *os.File, size int) (unsafe.Pointer, error) {
	mapping, err := windows.CreateFileMapping(windows.Handle(f.Fd()), nil, windows.PAGE_READWRITE, 0, 0, nil)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(mapping)
	address, err := windows.MapViewOfFile(mapping, windows.FILE_MAP_WRITE, 0, 0, uintptr(size))
	return unsafe.Add(nil, address), err
}
