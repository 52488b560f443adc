package alloc

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func machineMemory() int64 {
	var kibibytes int64
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetPhysicallyInstalledSystemMemory")
	if ok, _, _ := query.Call(uintptr(unsafe.Pointer(&kibibytes))); ok == 0 {
		return unknownMemory
	}
	return kibibytes << 10
}
