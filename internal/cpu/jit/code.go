package jit

import (
	"runtime"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/alloc"
)

// code is a mapping that is executable and not writable.
type code struct {
	memory  []byte
	cleanup runtime.Cleanup
}

func newCode(image []byte) (*code, error) {
	memory, err := alloc.Map(len(image))
	if err != nil {
		return nil, err
	}
	copy(memory, image)
	if err := makeExecutable(memory); err != nil {
		alloc.Unmap(memory)
		return nil, err
	}
	flushInstructions(memory)
	c := &code{memory: memory}
	c.cleanup = runtime.AddCleanup(c, alloc.Unmap, memory)
	return c, nil
}

func (c *code) free() {
	if c.memory != nil {
		c.cleanup.Stop()
		alloc.Unmap(c.memory)
		c.memory = nil
	}
}

func (c *code) address(offset int) uintptr { return uintptr(unsafe.Pointer(&c.memory[offset])) }

// call runs machine code as if it were a system call, so that the garbage
// collector and the scheduler need not wait for it.
//
//go:nosplit
func call(entry, context uintptr) {
	entersyscall()
	enter(entry, context)
	exitsyscall()
}

//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
