package driver

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/vk"
)

const (
	shaderStage, transferStage = vk.PipelineStage2ComputeShaderBit, vk.PipelineStage2AllTransferBit
	shaderRead, shaderWrite    = vk.Access2ShaderReadBit, vk.Access2ShaderWriteBit
	transferWrite              = vk.Access2TransferWriteBit
)

// scenes runs each on a device that checks, once with its mistake and once without.
func scenes(t *testing.T, all map[string]func(r *rig, correct bool)) {
	for want, scene := range all {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, "LOCKSTEP_CHECK=1")
			if scene(r, true); r.said.Len() > 0 {
				t.Fatalf("without the mistake, the driver said %s", r.said)
			}
			scene(r, false)
			r.expectSaid(want)
		})
	}
}

func when[T any](correct bool, right, wrong T) T {
	if correct {
		return right
	}
	return wrong
}

func memoryBarrier(b *CommandBuffer, srcStage, srcAccess, dstStage, dstAccess uint32) {
	b.CmdPipelineBarrier(srcStage, dstStage, 0, []vk.MemoryBarrier{{SrcAccessMask: srcAccess, DstAccessMask: dstAccess}}, nil, nil)
}

// unsetBuffer is one that has not been mapped.
func (r *rig) unsetBuffer(name string, size uint64) vk.Buffer {
	r.lastMemory = create(r, r.AllocateMemory, vk.MemoryAllocateInfo{AllocationSize: 4 * resourceAlignment})
	return r.alias(name, resourceAlignment, size)
}

// alias is another buffer in the latest memory.
func (r *rig) alias(name string, offset, size uint64) vk.Buffer {
	buffer := create(r, r.CreateBuffer, vk.BufferCreateInfo{Size: size})
	r.name(vk.ObjectTypeDevice, uint64(buffer), name)
	r.ok(r.BindBufferMemory(buffer, r.lastMemory, offset))
	return buffer
}

func (r *rig) filling(buffer vk.Buffer) vk.CommandBuffer {
	return r.record(func(b *CommandBuffer) { b.CmdFillBuffer(buffer, 0, 4, 1) })
}

func TestMissingBarriers(t *testing.T) {
	const all = vk.PipelineStage2AllCommandsBit
	scenes(t, map[string]func(*rig, bool){
		"VK_ACCESS_SHADER_WRITE_BIT, dstStageMask = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, dstAccessMask = VK_ACCESS_SHADER_READ_BIT": func(r *rig, correct bool) {
			buffer, _ := r.buffer(0, 0)
			k := r.onBuffer(increment, buffer)
			r.run(func(b *CommandBuffer) {
				k.once(b)
				b.CmdDispatchBase(when[uint32](correct, 1, 0), 0, 0, 1, 1, 1)
			})
		},
		`vkCmdUpdateBuffer writes bytes 4 to 7 of "second" after vkCmdFillBuffer`: func(r *rig, correct bool) {
			first, second := r.unsetBuffer("first", 8), r.alias("second", resourceAlignment, 12)
			r.run(func(b *CommandBuffer) {
				b.CmdFillBuffer(first, 0, 8, 1)
				b.CmdUpdateBuffer(second, when[uint64](correct, 8, 4), make([]byte, 4))
			})
		},
		"no barrier makes the write visible": func(r *rig, correct bool) {
			buffer, _ := r.buffer(0)
			k := r.onBuffer("@group(0) @binding(0) var<storage, read_write> n: atomic<u32>; @compute @workgroup_size(1) fn main() { atomicAdd(&n, 1); }", buffer)
			r.run(func(b *CommandBuffer) {
				b.CmdFillBuffer(buffer, 0, 4, 0)
				memoryBarrier(b, transferStage, transferWrite, shaderStage, when[uint32](correct, shaderRead, shaderWrite))
				k.once(b)
				k.once(b) // atomics need no barrier between them
			})
		},
		"and no barrier orders them": func(r *rig, correct bool) {
			buffer, _ := r.buffer(0)
			k, event := r.onBuffer(increment, buffer), create(r, r.CreateEvent, vk.EventCreateInfo{})
			r.run(func(b *CommandBuffer) {
				if !correct {
					b.CmdSetEvent(event, shaderStage)
				}
				k.once(b)
				b.CmdSetEvent(event, shaderStage)
				b.CmdWaitEvents([]vk.Event{event}, shaderStage, shaderStage, []vk.MemoryBarrier{{SrcAccessMask: shaderWrite, DstAccessMask: shaderRead}}, nil, nil)
				k.once(b)
			})
		},
		"have queue 0 signal a semaphore": func(r *rig, correct bool) {
			buffer, timeline := r.unsetBuffer("a", 4), r.timeline()
			at := func(value uint64) vk.SemaphoreSubmitInfo {
				return vk.SemaphoreSubmitInfo{Semaphore: timeline, Value: value, StageMask: all}
			}
			r.ok(r.queues[0].QueueSubmit2(between(at(0), r.record(func(*CommandBuffer) {}), at(1)), 0))
			r.ok(r.queues[0].QueueSubmit2(between(at(0), r.filling(buffer), at(2)), 0))
			r.ok(r.queues[1].QueueSubmit2(between(at(when[uint64](correct, 2, 1)), r.filling(buffer), at(3)), 0))
		},
		"write after write": func(r *rig, correct bool) {
			fill, fence := r.filling(r.unsetBuffer("a", 4)), create(r, r.CreateFence, vk.FenceCreateInfo{})
			r.ok(r.submit(fill, 0))
			r.ok(r.queues[0].QueueWaitIdle())
			if r.ok(r.submit(fill, fence)); correct {
				r.ok(r.GetFenceStatus(fence))
			}
			r.ok(r.submit(fill, 0))
		},
		"vkCmdPipelineBarrier changes the layout of an image after vkCmdClearColorImage": func(r *rig, correct bool) {
			image, _ := r.image(texel.R32UInt, 4, 4, vk.ImageCreateInfo{ArrayLayers: 2})
			layer := func(n uint32) vk.ImageSubresourceRange {
				return vk.ImageSubresourceRange{AspectMask: vk.ImageAspectColorBit, LevelCount: 1, BaseArrayLayer: n, LayerCount: 1}
			}
			r.run(func(b *CommandBuffer) {
				b.CmdClearColorImage(image, 0, &clearValue{}, []vk.ImageSubresourceRange{layer(1)})
				b.CmdPipelineBarrier(0, transferStage, 0, nil, nil, []vk.ImageMemoryBarrier{{Image: image, NewLayout: 1, SubresourceRange: layer(when[uint32](correct, 0, 1))}})
				b.CmdClearColorImage(image, 0, &clearValue{}, []vk.ImageSubresourceRange{layer(0)})
			})
		},
	})
}

func TestUnsetMemoryAndStaleAddresses(t *testing.T) {
	source, err := os.ReadFile("../../../testdata/address.spvasm")
	if err != nil {
		t.Fatal(err)
	}
	storeAt := func(r *rig, address uint64) {
		k := r.kernel(vk.PipelineShaderStageCreateInfo{Module: r.module("; SPIR-V\n" + strings.TrimPrefix(string(source), "; SPIR-V\n")), PName: cString("main")})
		r.run(func(b *CommandBuffer) {
			b.CmdPushConstants(k.layout, vk.ShaderStageComputeBit, 0, binary.LittleEndian.AppendUint64(nil, address))
			k.once(b)
		})
	}
	scenes(t, map[string]func(*rig, bool){
		`it comes from data[0] in "copy"`: func(r *rig, correct bool) {
			original := r.unsetBuffer("original", 8)
			copied, _ := r.buffer(1, 1)
			r.name(vk.ObjectTypeDevice, uint64(copied), "copy")
			k := r.onBuffer(increment, copied)
			r.run(func(b *CommandBuffer) {
				b.CmdFillBuffer(original, when[uint64](correct, 0, 4), 4, 0)
				memoryBarrier(b, transferStage, transferWrite, transferStage, vk.Access2TransferReadBit)
				b.CmdCopyBuffer(original, copied, []vk.BufferCopy{{Size: 8}})
				memoryBarrier(b, transferStage, transferWrite, shaderStage, shaderRead)
				k.once(b)
			})
		},
		`along z: nothing has written byte 8 of "counts"`: func(r *rig, correct bool) {
			buffer, _ := r.buffer(0)
			k, counts := r.onBuffer(increment, buffer), r.unsetBuffer("counts", 12)
			var mapped unsafe.Pointer
			r.ok(r.MapMemory(r.lastMemory, resourceAlignment, 12, 0, &mapped))
			copy(unsafe.Slice((*uint32)(mapped), 3), when(correct, []uint32{1, 1, 0}, []uint32{1, 1}))
			r.run(func(b *CommandBuffer) {
				k.bind(b)
				b.CmdDispatchIndirect(counts, 0)
			})
		},
		`byte 4 of "freed"`: func(r *rig, correct bool) {
			address := r.GetBufferDeviceAddress(&vk.BufferDeviceAddressInfo{Buffer: r.unsetBuffer("freed", 8)})
			if !correct {
				r.FreeMemory(r.lastMemory)
			}
			storeAt(r, address+4)
		},
		`of "old" through a device address, but that buffer has been destroyed`: func(r *rig, correct bool) {
			buffer := r.unsetBuffer("old", 8)
			address := r.GetBufferDeviceAddress(&vk.BufferDeviceAddressInfo{Buffer: buffer})
			if !correct {
				r.DestroyBuffer(buffer)
			}
			storeAt(r, address)
		},
	})
}
