package hazard

import (
	"slices"

	"github.com/lockstep/lockstep/internal/vk"
)

// The oracle keeps every access and every dependency of a run, and searches for chains
// by the specification's definitions, one byte at a time. It shares no table with the tracker.

const (
	stIndirect = vk.PipelineStage2DrawIndirectBit
	stVertex   = vk.PipelineStage2VertexShaderBit
	stFragment = vk.PipelineStage2FragmentShaderBit
	stCompute  = vk.PipelineStage2ComputeShaderBit
	stCopy     = vk.PipelineStage2CopyBit
	stClear    = vk.PipelineStage2ClearBit
	stTransfer = vk.PipelineStage2AllTransferBit
	stTop      = vk.PipelineStage2TopOfPipeBit
	stBottom   = vk.PipelineStage2BottomOfPipeBit
	stAll      = vk.PipelineStage2AllCommandsBit

	acRead  = vk.Access2ShaderReadBit
	acWrite = vk.Access2ShaderWriteBit
	acAll   = vk.Access2MemoryReadBit | vk.Access2MemoryWriteBit
)

// pipelines lists stages in their logical order.
var pipelines = [][]uint64{
	{stTop, stIndirect, stVertex, stFragment, stBottom}, {stTop, stIndirect, stCompute, stBottom}, {stTop, stCopy, stBottom}, {stTop, stClear, stBottom},
}

var kinds = map[Usage]Scope{
	IndirectRead: {stIndirect, vk.Access2IndirectCommandReadBit | vk.Access2MemoryReadBit},
	UniformRead:  {stCompute, vk.Access2UniformReadBit | vk.Access2MemoryReadBit},
	StorageRead:  {stCompute, acRead | vk.Access2ShaderStorageReadBit | vk.Access2MemoryReadBit},
	StorageWrite: {stCompute, acWrite | vk.Access2MemoryWriteBit},
	CopyRead:     {stCopy, vk.Access2TransferReadBit | vk.Access2MemoryReadBit},
	CopyWrite:    {stCopy, vk.Access2TransferWriteBit | vk.Access2MemoryWriteBit},
	ClearWrite:   {stClear, vk.Access2TransferWriteBit | vk.Access2MemoryWriteBit},
}

func expand(mask uint64) uint64 {
	if mask&stAll != 0 {
		return ^uint64(0)
	}
	if mask&stTransfer != 0 {
		mask |= stCopy | stClear
	}
	return mask
}

func withEarlier(mask uint64) uint64 {
	all := uint64(stTop)
	for _, p := range pipelines {
		for i, s := range p {
			for _, earlier := range p[:i+1] {
				if expand(mask)&s != 0 {
					all |= earlier
				}
			}
		}
	}
	return all
}

func withLater(mask uint64) uint64 {
	all := uint64(stBottom)
	for _, p := range pipelines {
		for i, s := range p {
			for _, later := range p[i:] {
				if expand(mask)&s != 0 {
					all |= later
				}
			}
		}
	}
	return all
}

// place is a position in a queue's submission order, with some stages.
type place struct {
	queue, step int
	stages      uint64
}

func (p place) precedes(later place) bool {
	return p.queue == later.queue && p.step < later.step && p.stages&later.stages != 0
}

type dependency struct {
	first, second place // the synchronisation scopes
	src, dst      Scope
	bytes         uint64 // a bit for each
	global        bool
	semaphore     bool // whose access scopes have everything
}

type access struct {
	place
	usage   Usage
	atomic  bool
	bytes   uint64
	barrier *dependency // of a layout transition
}

type oracle struct {
	dependencies []*dependency
	accesses     []*access
}

func inScope(s Scope, u Usage) bool {
	return expand(s.Stages)&kinds[u].Stages != 0 && s.Access&kinds[u].Access != 0
}

// closure returns the dependencies that pass a test, with all that chain after them.
func (o *oracle) closure(starts func(*dependency) bool) (chain []*dependency) {
	for _, d := range o.dependencies {
		if starts(d) || slices.ContainsFunc(chain, func(c *dependency) bool { return c.second.precedes(d.first) }) {
			chain = append(chain, d)
		}
	}
	return chain
}

// together reports whether two barriers of one command count as one.
func together(a, b *dependency) bool {
	return a == b || !a.semaphore && !b.semaphore && a.first == b.first && a.second == b.second &&
		a.src.Stages == b.src.Stages && a.dst.Stages == b.dst.Stages && (a.global || b.global)
}

// ordered reports whether x is location-ordered before y for one byte.
func (o *oracle) ordered(x, y *access, bit uint64) bool {
	if x.barrier != nil && y.barrier != nil && x.queue == y.queue {
		return true
	}
	reaches := func(chain []*dependency) bool {
		return slices.ContainsFunc(chain, func(d *dependency) bool {
			if y.barrier != nil {
				return d == y.barrier || d.second.precedes(place{y.queue, y.step, stTop})
			}
			return d.second.precedes(y.place)
		})
	}
	after := o.closure(func(d *dependency) bool { return d == x.barrier || x.barrier == nil && x.precedes(d.first) })
	if !x.usage.Writes() {
		return reaches(after)
	}
	releases := func(d *dependency) bool {
		if x.barrier != nil {
			return d == x.barrier
		}
		return d.bytes&bit != 0 && x.precedes(d.first) && inScope(d.src, x.usage)
	}
	available := o.closure(func(d *dependency) bool {
		return d.semaphore && slices.Contains(after, d) || slices.ContainsFunc(o.dependencies, func(r *dependency) bool { return together(r, d) && releases(r) })
	})
	if y.usage.Writes() {
		return reaches(available)
	}
	return reaches(o.closure(func(d *dependency) bool {
		return slices.Contains(available, d) &&
			(d.semaphore || d.bytes&bit != 0 && inScope(d.dst, y.usage) && d.second.queue == y.queue && d.second.step < y.step)
	}))
}

// races reports whether an access conflicts with any since the last plain write of some byte, that included.
func (o *oracle) races(y *access) bool {
	for bit := uint64(1); bit != 0; bit <<= 1 {
		for _, x := range slices.Backward(o.accesses) {
			if x.bytes&y.bytes&bit == 0 {
				continue
			}
			if (x.usage.Writes() || y.usage.Writes()) && !(x.atomic && y.atomic) && !o.ordered(x, y, bit) {
				return true
			}
			if x.usage.Writes() && !x.atomic {
				break
			}
		}
	}
	return false
}
