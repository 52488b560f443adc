package hazard

import (
	"iter"
	"math/bits"

	"github.com/lockstep/lockstep/internal/vk"
)

// Scope is one side of a dependency: VkPipelineStageFlags2 and VkAccessFlags2.
type Scope struct{ Stages, Access uint64 }

// stage is a pipeline stage. Nothing here runs in those of graphics, but dependencies chain through them.
type stage uint8

const (
	// Every first scope has top and every second has bottom, so a scope of all commands
	// chains with one of none, as a semaphore does with the barrier of a layout transition.
	top stage = iota
	indirect
	vertexInput
	preRasterization
	earlyTests
	fragment
	lateTests
	colorOutput
	compute
	copying
	blit
	resolve
	clearing
	bottom
	stageCount
)

type stageSet uint16

const (
	allStages stageSet = 1<<stageCount - 1
	graphics  stageSet = 1<<(colorOutput+1) - 1<<indirect
)

func (s stage) set() stageSet { return 1 << s }

func (s stageSet) all() iter.Seq[stage] {
	return func(yield func(stage) bool) {
		for ; s != 0 && yield(stage(bits.TrailingZeros16(uint16(s)))); s &= s - 1 {
		}
	}
}

var stageFlags = [...]struct {
	flags  uint64
	stages stageSet
}{
	{vk.PipelineStage2DrawIndirectBit, 1 << indirect},
	{vk.PipelineStage2VertexInputBit | vk.PipelineStage2IndexInputBit | vk.PipelineStage2VertexAttributeInputBit, 1 << vertexInput},
	{vk.PipelineStage2VertexShaderBit | vk.PipelineStage2PreRasterizationShadersBit, 1 << preRasterization},
	{vk.PipelineStage2EarlyFragmentTestsBit, 1 << earlyTests},
	{vk.PipelineStage2FragmentShaderBit, 1 << fragment},
	{vk.PipelineStage2LateFragmentTestsBit, 1 << lateTests},
	{vk.PipelineStage2ColorAttachmentOutputBit, 1 << colorOutput},
	{vk.PipelineStage2ComputeShaderBit, 1 << compute},
	{vk.PipelineStage2CopyBit | vk.PipelineStage2AllTransferBit, 1 << copying},
	{vk.PipelineStage2BlitBit | vk.PipelineStage2AllTransferBit, 1 << blit},
	{vk.PipelineStage2ResolveBit | vk.PipelineStage2AllTransferBit, 1 << resolve},
	{vk.PipelineStage2ClearBit | vk.PipelineStage2AllTransferBit, 1 << clearing},
	{vk.PipelineStage2AllGraphicsBit, graphics},
	{vk.PipelineStage2AllCommandsBit, allStages},
}

// named returns the stages that flags name, which are all that an access scope has.
func named(flags uint64) (s stageSet) {
	for _, row := range stageFlags {
		if flags&row.flags != 0 {
			s |= row.stages
		}
	}
	return s
}

// firstScope adds the stages that are logically earlier.
func firstScope(flags uint64) stageSet {
	if flags&vk.PipelineStage2BottomOfPipeBit != 0 {
		return allStages
	}
	s := named(flags) | top.set()
	if s&compute.set() != 0 {
		s |= indirect.set()
	}
	return s | graphics&(1<<bits.Len16(uint16(s&graphics))-1)
}

// secondScope adds the stages that are logically later.
func secondScope(flags uint64) stageSet {
	if flags&vk.PipelineStage2TopOfPipeBit != 0 {
		return allStages
	}
	s := named(flags) | bottom.set()
	if s&indirect.set() != 0 {
		s |= compute.set()
	}
	return s | graphics&-(s&graphics&-(s&graphics))
}

// Usage is a type of access in a stage.
type Usage uint8

// The usages, with those that write last.
const (
	IndirectRead Usage = iota
	UniformRead
	SampledRead
	StorageRead
	CopyRead
	BlitRead
	ResolveRead

	StorageWrite
	CopyWrite
	BlitWrite
	ResolveWrite
	ClearWrite
	// LayoutTransition is in no stage and no access scope. It is made by a Barrier.
	LayoutTransition
)

// Writes reports whether u changes memory.
func (u Usage) Writes() bool { return u >= StorageWrite }

var usages = [LayoutTransition]struct {
	stage stage
	flags uint64 // any of which stands for it, as MEMORY_READ or MEMORY_WRITE does too
	name  string // of the flag that every version of Vulkan has
}{
	IndirectRead: {indirect, vk.Access2IndirectCommandReadBit, "INDIRECT_COMMAND_READ"},
	UniformRead:  {compute, vk.Access2UniformReadBit, "UNIFORM_READ"},
	SampledRead:  {compute, vk.Access2ShaderReadBit | vk.Access2ShaderSampledReadBit, "SHADER_READ"},
	StorageRead:  {compute, vk.Access2ShaderReadBit | vk.Access2ShaderStorageReadBit, "SHADER_READ"},
	CopyRead:     {copying, vk.Access2TransferReadBit, "TRANSFER_READ"},
	BlitRead:     {blit, vk.Access2TransferReadBit, "TRANSFER_READ"},
	ResolveRead:  {resolve, vk.Access2TransferReadBit, "TRANSFER_READ"},
	StorageWrite: {compute, vk.Access2ShaderWriteBit | vk.Access2ShaderStorageWriteBit, "SHADER_WRITE"},
	CopyWrite:    {copying, vk.Access2TransferWriteBit, "TRANSFER_WRITE"},
	BlitWrite:    {blit, vk.Access2TransferWriteBit, "TRANSFER_WRITE"},
	ResolveWrite: {resolve, vk.Access2TransferWriteBit, "TRANSFER_WRITE"},
	ClearWrite:   {clearing, vk.Access2TransferWriteBit, "TRANSFER_WRITE"},
}

type usageSet uint16

func (s usageSet) has(u Usage) bool { return s>>u&1 != 0 }

// usages returns the access scope.
func (s Scope) usages() (set usageSet) {
	stages := named(s.Stages)
	for u, row := range usages {
		flags := row.flags | vk.Access2MemoryReadBit
		if Usage(u).Writes() {
			flags = row.flags | vk.Access2MemoryWriteBit
		}
		if stages&row.stage.set() != 0 && s.Access&flags != 0 {
			set |= 1 << u
		}
	}
	return set
}
