package driver

import (
	"sync"

	"github.com/lockstep/lockstep/internal/vk"
)

// A command is recorded as data: all that it needs, with its objects looked up and
// its ranges checked. Commands that only set state leave none of their own.
type command interface {
	// run may panic with a refusal, which loses the device.
	run(q *Queue)
}

// CommandPool is a VkCommandPool.
type CommandPool struct {
	object
	buffers map[vk.CommandBuffer]*CommandBuffer
}

// CommandBuffer is a VkCommandBuffer, primary or secondary.
type CommandBuffer struct {
	object
	batch    batch
	state    recordingState
	failed   bool       // a command was refused
	using    sync.Mutex // several threads may submit it at once
	commands []command
	bound    bound
	pass     *activePass
	old      oldDependency

	// What is recorded by the thousand lies in arenas.
	dispatches       arena[dispatch]
	pipelineBarriers arena[pipelineBarrier]
	barriers         arena[barrier]
	transfers        arena[transfer]
	sets             arena[boundSet]
	offsets          arena[uint32]
	bytes            arena[byte]
}

type recordingState uint8

const (
	initial recordingState = iota
	recording
	executable
)

// An arena hands out memory that the next recording uses again.
type arena[T any] struct{ block []T }

func (a *arena[T]) take(n int) []T {
	if len(a.block)+n > cap(a.block) {
		a.block = make([]T, 0, max(2*cap(a.block), n, 4))
	}
	start := len(a.block)
	a.block = a.block[:start+n]
	return a.block[start : start+n : start+n]
}

func (a *arena[T]) put(value T) *T {
	place := &a.take(1)[0]
	*place = value
	return place
}

func (a *arena[T]) clone(values []T) []T { return append(a.take(len(values))[:0], values...) }

func (a *arena[T]) reset() {
	clear(a.block)
	a.block = a.block[:0]
}

func (d *Device) CreateCommandPool(_ *vk.CommandPoolCreateInfo, handle *vk.CommandPool) vk.Result {
	register(handle, &CommandPool{buffers: map[vk.CommandBuffer]*CommandBuffer{}})
	return vk.Success
}

func (d *Device) DestroyCommandPool(handle vk.CommandPool) {
	if pool := unregister[CommandPool](handle); pool != nil {
		for b := range pool.buffers {
			pool.free(b)
		}
	}
}

func (p *CommandPool) free(handle vk.CommandBuffer) {
	if handle != 0 {
		unregister[CommandBuffer](handle)
		delete(p.buffers, handle)
	}
}

func (d *Device) ResetCommandPool(pool vk.CommandPool, flags uint32) vk.Result {
	for _, b := range get[CommandPool](pool).buffers {
		b.reset(flags&vk.CommandPoolResetReleaseResourcesBit != 0)
	}
	return vk.Success
}

// TrimCommandPool has nothing to do, as a pool keeps nothing of freed command buffers.
func (d *Device) TrimCommandPool(vk.CommandPool, uint32) {}

func (d *Device) AllocateCommandBuffers(info *vk.CommandBufferAllocateInfo, first *vk.CommandBuffer) vk.Result {
	pool, all := get[CommandPool](info.CommandPool), slice(first, info.CommandBufferCount)
	for i := range all {
		b := &CommandBuffer{}
		b.batch.room = &registerDispatchable(&all[i], b).room
		pool.buffers[all[i]] = b
	}
	return vk.Success
}

func (d *Device) FreeCommandBuffers(pool vk.CommandPool, buffers []vk.CommandBuffer) {
	for _, b := range buffers {
		get[CommandPool](pool).free(b)
	}
}

func (b *CommandBuffer) reset(release bool) {
	b.batch.close()
	if release {
		b.commands, b.dispatches.block, b.pipelineBarriers.block, b.barriers.block = nil, nil, nil, nil
		b.transfers.block, b.sets.block, b.offsets.block, b.bytes.block, b.batch.blocks = nil, nil, nil, nil, nil
	}
	clear(b.commands)
	b.state, b.failed, b.commands, b.bound, b.pass = initial, false, b.commands[:0], bound{}, nil
	for _, a := range [...]interface{ reset() }{&b.dispatches, &b.pipelineBarriers, &b.barriers, &b.transfers, &b.sets, &b.offsets, &b.bytes} {
		a.reset()
	}
}

func (b *CommandBuffer) ResetCommandBuffer(flags uint32) vk.Result {
	b.reset(flags&vk.CommandBufferResetReleaseResourcesBit != 0)
	return vk.Success
}

func (b *CommandBuffer) BeginCommandBuffer(*vk.CommandBufferBeginInfo) vk.Result {
	b.reset(false)
	b.state = recording
	b.batch.open()
	return vk.Success
}

func (b *CommandBuffer) EndCommandBuffer() vk.Result {
	b.batch.close()
	if b.state != recording || b.failed {
		return vk.ErrorUnknown
	}
	b.state = executable
	return vk.Success
}

// catchUp makes the calls that are in the batch, before one that is not.
func (b *CommandBuffer) catchUp() {
	if b.state != recording {
		refuse("the command buffer is not recording")
	}
	b.batch.close()
	b.replay()
	b.batch.open()
}

func (b *CommandBuffer) replay() {
	var number uint32
	defer func() {
		if recovered := recover(); recovered != nil {
			report(number, b, recovered)
		}
	}()
	for n, args := range b.batch.drain() {
		number = n
		invoke(n, args)
	}
}

func (b *CommandBuffer) add(c command) { b.commands = append(b.commands, c) }

// executable returns the commands, for a submission or a primary command buffer.
func (b *CommandBuffer) executable() []command {
	b.using.Lock()
	defer b.using.Unlock()
	if b.state == executable {
		b.replay()
	}
	if b.state != executable || b.failed {
		refuse("a command buffer has not been recorded to its end without an error")
	}
	return b.commands
}

func (b *CommandBuffer) CmdExecuteCommands(secondaries []vk.CommandBuffer) {
	for _, secondary := range secondaries {
		b.commands = append(b.commands, get[CommandBuffer](secondary).executable()...)
	}
}
