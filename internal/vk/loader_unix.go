//go:build unix

package vk

import (
	"cmp"
	"runtime"

	"github.com/ebitengine/purego"
)

func openLoader() (_ uintptr, first error) {
	names := []string{"libvulkan.so.1"}
	if runtime.GOOS == "darwin" { // dyld looks in neither of Homebrew's prefixes
		names = []string{"libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib"}
	}
	for _, name := range names {
		library, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
		if err == nil {
			return library, nil
		}
		first = cmp.Or(first, err)
	}
	return 0, first
}

func lookUp(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }
