// Gohost opens the driver, and then needs its own runtime's SIGURG to collect garbage.
package main

import (
	"fmt"
	"os"
	"runtime"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
)

func main() {
	runtime.GOMAXPROCS(2)
	go func() {
		for { // only a signal can preempt this
		}
	}()
	library, err := purego.Dlopen(os.Args[1], purego.RTLD_NOW)
	if err != nil {
		panic(err)
	}
	var find func(instance unsafe.Pointer, name string) uintptr
	purego.RegisterLibFunc(&find, library, "vk_icdGetInstanceProcAddr")
	for range 10 {
		if find(nil, "vkCreateInstance") == 0 {
			panic("no vkCreateInstance")
		}
		time.Sleep(time.Millisecond)
		runtime.GC()
	}
	fmt.Println("done")
}
