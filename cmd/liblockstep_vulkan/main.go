// Liblockstep_vulkan is lockstep as a Vulkan driver, for the loader to open:
//
//	go build -buildmode=c-shared -o liblockstep_vulkan.so ./cmd/liblockstep_vulkan
//
// The logic is in internal/vk/driver. The C here is the loader's interface, the
// entry points, and what keeps the Go runtime and its host from harming each other.
package main

// #include <stdint.h>
// #include <stdlib.h>
import "C"

import (
	"unsafe"

	"github.com/lockstep/lockstep/internal/vk/driver"
)

func init() { driver.Getenv = getenv }

// getenv sees what the host has set since the library was loaded, which os.Getenv does not.
func getenv(name string) string {
	terminated := append([]byte(name), 0)
	return C.GoString(C.getenv((*C.char)(unsafe.Pointer(&terminated[0]))))
}

//export lockstep_call
func lockstep_call(number C.uint32_t, args unsafe.Pointer) C.uint64_t {
	return C.uint64_t(driver.Call(uint32(number), args))
}

func main() {}
