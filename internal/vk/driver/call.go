// Package driver is a Vulkan 1.3 driver for compute and transfer, on lockstep's
// CPU device. docs/internals/driver.md is the tour.
//
// Each Vulkan command is a method of the object that it is dispatched on, under
// its own name less "vk". It takes arrays as slices, and no allocator. From those
// methods and vk.xml, internal/vk/gen makes the C entry points and Call.
package driver

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/vk"
)

// The process around the driver. They may be set before the first command.
var (
	Getenv           = os.Getenv
	Stderr io.Writer = os.Stderr
)

// say writes one line for the user.
func say(format string, args ...any) {
	fmt.Fprintf(Stderr, "lockstep: %s\n", diag.Escape(fmt.Sprintf(format, args...)))
}

// A refusal is why a command cannot be carried out: the application has broken a
// rule of Vulkan, or wants graphics. Commands panic with one, since most have no
// result, and Call or the queue that was running the command reports it.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

var errNotImplemented = refusal{errors.New("it is not implemented: lockstep runs compute and transfer commands, and no graphics")}

// reasonOf explains a recovered panic.
func reasonOf(recovered any) error {
	if r, ok := recovered.(refusal); ok {
		return r.error
	}
	return fmt.Errorf("either its arguments are invalid, or this is a bug in lockstep: %v", recovered)
}

// entryPoint is a command. Its index in entryPoints is its number.
type entryPoint struct {
	name string
	on   dispatchable
}

// dispatchable is the type of a command's first argument.
type dispatchable uint8

const (
	onNothing dispatchable = iota
	onInstance
	onPhysicalDevice
	onDevice
	onQueue
	onCommandBuffer
)

// entryName is a name of a command, and the versions and extensions that have that name.
type entryName struct {
	name      string
	number    uint32
	providers []string
}

// The numbers for Call that are not Vulkan's commands.
const (
	// These look up a command. The arguments are a handle and a C string, and the
	// result is the command's number, or negative.
	FindForInstance = ^uint32(iota)
	FindForPhysicalDevice
	FindForDevice
	// ExtendBatch makes room in the batch of a command buffer that is recording.
	ExtendBatch
)

// Call carries out the command of a number, whose arguments are 64-bit words, and
// returns its result. It does not panic.
func Call(number uint32, args unsafe.Pointer) (result uint64) {
	var recording *CommandBuffer
	defer func() {
		if recovered := recover(); recovered != nil {
			failure := vk.Result(vk.ErrorUnknown)
			result = uint64(failure)
			report(number, recording, recovered)
		}
	}()
	switch {
	case number == ExtendBatch:
		get[CommandBuffer](arg[uintptr](args, 0)).batch.extend()
		return 0
	case number >= FindForDevice:
		return uint64(find(number, arg[uintptr](args, 0), text(arg[*byte](args, 1))))
	case strings.HasPrefix(entryPoints[number].name, "vkCmd"):
		recording = get[CommandBuffer](arg[uintptr](args, 0))
		recording.catchUp()
	}
	return invoke(number, args)
}

// report says why a command failed. Of those in one command buffer, only the first is worth a line.
func report(number uint32, recording *CommandBuffer, recovered any) {
	if recording != nil {
		if recording.failed {
			return
		}
		recording.failed = true
	}
	name := "the driver"
	if number < ExtendBatch {
		name = entryPoints[number].name
	}
	say("%s: %v", name, reasonOf(recovered))
}

func find(scope uint32, handle uintptr, name string) int64 {
	i, found := slices.BinarySearchFunc(entryNames[:], name, func(e entryName, name string) int { return strings.Compare(e.name, name) })
	if !found {
		return -1
	}
	e := &entryNames[i]
	switch on := entryPoints[e.number].on; scope {
	case FindForPhysicalDevice:
		found = on == onPhysicalDevice
	case FindForDevice:
		found = on >= onDevice && slices.ContainsFunc(e.providers, get[Device](handle).enabled.has)
	}
	if !found {
		return -1
	}
	return int64(e.number)
}

// arg returns an argument, which is in the low bytes of its word.
func arg[T any](args unsafe.Pointer, i int) T { return *(*T)(unsafe.Add(args, 8*i)) }

// slice returns an array of the application's, which is empty if it is optional and left out.
func slice[T any, N uint32 | uint64 | uintptr](first *T, count N) []T {
	if first == nil {
		return nil
	}
	return unsafe.Slice(first, count)
}

// text returns a copy of a C string, which may be null.
func text(s *byte) string {
	n := 0
	for s != nil && *(*byte)(unsafe.Add(unsafe.Pointer(s), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(s, n))
}

// setText fills an array of characters.
func setText(array []byte, s string) { clear(array[copy(array[:len(array)-1], s):]) }

// enumerate answers a command that gives a count and, if asked, that many items.
func enumerate[T any](count *uint32, items *T, total int, fill func(i int, item *T)) vk.Result {
	if items == nil {
		*count = uint32(total)
		return vk.Success
	}
	*count = min(*count, uint32(total))
	for i := range slice(items, *count) {
		fill(i, &slice(items, *count)[i])
	}
	if int(*count) < total {
		return vk.Incomplete
	}
	return vk.Success
}

func bool32(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
