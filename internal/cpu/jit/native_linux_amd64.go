package jit

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// Best returns the best instruction set that this machine can run.
func Best() ISA {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2: // every such processor has F16C too
		return None
	case x.HasAVX512F && x.HasAVX512VL && x.HasAVX512DQ && x.HasAVX512BW:
		return AVX512
	}
	return AVX2
}

// fastGather picks out Sapphire Rapids and its successors.
func fastGather() bool { return cpu.X86.HasAMXTile }

// code is a mapping that is executable and not writable.
type code struct {
	memory  []byte
	cleanup runtime.Cleanup
}

func newCode(image []byte) (*code, error) {
	memory, err := unix.Mmap(-1, 0, len(image), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	c := &code{memory: memory}
	c.cleanup = runtime.AddCleanup(c, func(memory []byte) { _ = unix.Munmap(memory) }, memory)
	copy(memory, image)
	return c, unix.Mprotect(memory, unix.PROT_READ|unix.PROT_EXEC)
}

func (c *code) free() error {
	memory := c.memory
	c.memory = nil
	c.cleanup.Stop()
	return unix.Munmap(memory)
}

// notePerfMap adds a symbol to this process's map. The name is fixed and its
// folder is public, so a link that someone put there is not followed.
func notePerfMap(address uintptr, size int, name string) error {
	file, err := os.OpenFile(fmt.Sprintf("/tmp/perf-%d.map", os.Getpid()), os.O_WRONLY|os.O_APPEND|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%x %x lockstep %q\n", address, size, name)
	return errors.Join(err, file.Close())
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

// enter calls entry with context in R15.
func enter(entry, context uintptr)

//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
