package vk

import "golang.org/x/sys/windows"

func openLoader() (uintptr, error) {
	library, err := windows.LoadLibraryEx("vulkan-1.dll", 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	return uintptr(library), err
}

func lookUp(library uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(library), name)
}
