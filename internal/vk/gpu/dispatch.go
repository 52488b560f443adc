package gpu

import (
	"cmp"
	"context"
	"slices"
	"time"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/spirv"
)

// job is one dispatch on a logical device.
type job struct {
	*logical
	work     *lockstep.Dispatch
	bindings []binding
	layered  bool
	objects  cleanups

	mirrors   []*mirror
	images    map[imageKey]*image
	transfers []*transfer
	staged    int // bytes of the staging buffer in use
}

// binding is a descriptor that the shader uses.
type binding struct {
	lockstep.Binding
	resource *lockstep.Resource
}

// isNull reports whether the descriptor lacks the bytes that its kind has. Vulkan has
// no empty buffer, but a null one behaves as that would.
func (b *binding) isNull() bool {
	if b.resource.Kind.HasImage() {
		return b.Image == nil
	}
	return b.resource.Kind != lockstep.SamplerResource && b.Len() == 0
}

// transfer copies bytes to where a shader can use them, and back. They are the
// caller's, by way of the staging buffer, or an image in memory that persists.
type transfer struct {
	host    []byte
	at      place // its buffer is zero for the staging buffer
	written *bool // whether the shader may change it
	// shuffle, if set, replaces a plain copy between the host and staging.
	shuffle func(host, staged []byte, up bool)
	// record records the copy from a place, or back to it.
	record func(at place, up bool)
}

// stagingAlignment is a multiple of 4 and of the size of every texel.
const stagingAlignment = 96

func (j *job) addTransfer(t *transfer) {
	t.at.offset = uint64(roundUp(j.staged, stagingAlignment))
	j.staged = int(t.at.offset) + len(t.host)
	j.transfers = append(j.transfers, t)
}

// Dispatch implements lockstep.Pipeline.
func (k *kernel) Dispatch(ctx context.Context, work *lockstep.Dispatch) (result lockstep.Result, err error) {
	for axis, n := range work.Groups {
		if err := k.device.exceeds(int(work.Base[axis]+n), "workgroups along "+"xyz"[axis:axis+1], k.device.MaxGroups[axis], "maxComputeWorkGroupCount"); err != nil {
			return result, err
		}
	}
	start := time.Now()
	counts := descriptorCounts(k.Interface, work.Bindings)
	if err := k.device.checkDescriptors(k.Interface.Resources, counts); err != nil {
		return result, err
	}
	j := job{work: work, bindings: descriptors(k.Interface, counts, work.Bindings), images: map[imageKey]*image{}}
	if k.usesMemory(j.bindings) {
		j.logical, err = k.device.acquireResident(ctx)
	} else {
		j.logical, err = k.device.acquire(ctx, k)
	}
	if err != nil {
		return result, err
	}
	defer func() { k.device.release(j.logical, j.objects) }()
	j.layered = slices.ContainsFunc(j.bindings, j.needsLayers)
	p, err := j.pipelineFor(k, counts, j.layered, work.Base != [3]uint32{})
	if err != nil {
		return result, err
	}
	result.CompileTime = time.Since(start)

	bound, err := j.prepare(p, k.index.Addressing == spirv.AddressingModelPhysicalStorageBuffer64)
	if err == nil {
		err = j.upload(ctx)
	}
	if err == nil {
		result.Time, result.GPUTime, err = j.run(ctx, bound)
	}
	if err == nil {
		err = j.download(ctx)
	}
	result.TransferTime = time.Since(start) - result.CompileTime - result.Time
	if err == nil && work.Progress != nil {
		work.Progress.Add(uint64(work.Groups[0]) * uint64(work.Groups[1]) * uint64(work.Groups[2]))
	}
	return result, err
}

// descriptors returns all that the shader has, with a null one wherever nothing is bound.
func descriptors(uses *lockstep.Interface, counts []int, given []lockstep.Binding) (all []binding) {
	first := make([]int, len(counts))
	for i, count := range counts {
		r := &uses.Resources[i]
		first[i] = len(all)
		for index := range uint32(count) {
			all = append(all, binding{lockstep.Binding{Set: r.Set, Binding: r.Binding, Index: index}, r})
		}
	}
	for _, b := range given {
		if i := uses.Find(b.Set, b.Binding); i >= 0 && uint64(b.Index) < uint64(counts[i]) {
			all[first[i]+int(b.Index)].Binding = b
		}
	}
	return all
}

// prepare creates the resources and fills the descriptors.
func (j *job) prepare(p *pipeline, addressed bool) (boundPipeline, error) {
	bound, err := j.allocateSets(&j.objects, p)
	if err != nil {
		return bound, err
	}
	if err := j.createBuffers(addressed); err != nil {
		return bound, err
	}
	if err := j.createImages(); err != nil {
		return bound, err
	}
	for _, b := range j.bindings {
		var w vk.WriteDescriptorSet
		switch kind := b.resource.Kind; {
		case b.isNull() && !j.has["nullDescriptor"]:
			err = j.lacks("nullDescriptor, which it needs for %v to be empty or null", b.resource)
		case kind.IsBlock():
			w.PBufferInfo, err = j.bufferDescriptor(b)
		case kind.IsTexelBuffer():
			w.PTexelBufferView, err = j.texelBufferDescriptor(b)
		default:
			w.PImageInfo, err = j.imageDescriptor(b)
		}
		if err != nil {
			return bound, err
		}
		j.write(bound, b.Binding, b.resource.Kind, w)
	}
	return bound, j.reserveStaging(j.staged)
}

func (j *job) stage(t *transfer, up bool) {
	if t.at.buffer != 0 {
		return
	}
	switch staged := j.stagingBytes[t.at.offset:][:len(t.host)]; {
	case t.shuffle != nil:
		t.shuffle(t.host, staged, up)
	case up:
		copy(staged, t.host)
	default:
		copy(t.host, staged)
	}
}

func (j *job) record(t *transfer, up bool) {
	t.record(place{cmp.Or(t.at.buffer, j.staging), t.at.offset}, up)
}

func (j *job) upload(ctx context.Context) error {
	for _, t := range j.transfers {
		j.stage(t, true)
	}
	_, err := j.submit(ctx, func() {
		if j.timestamps != 0 {
			vk.CmdResetQueryPool(j.commands, j.timestamps, 0, 2)
		}
		for _, im := range j.images {
			j.initLayout(im)
		}
		for _, t := range j.transfers {
			j.record(t, true)
		}
		j.barrier()
	})
	return err
}

// run submits the dispatch by itself, so that its wall time holds no transfer.
func (j *job) run(ctx context.Context, p boundPipeline) (wall, gpu time.Duration, err error) {
	wall, err = j.submit(ctx, func() {
		j.bind(p, j.work.Push)
		j.timestamp(vk.PipelineStageTopOfPipeBit, 0)
		base, groups := j.work.Base, j.work.Groups
		vk.CmdDispatchBase(j.commands, base[0], base[1], base[2], groups[0], groups[1], groups[2])
		j.timestamp(vk.PipelineStageBottomOfPipeBit, 1)
	})
	if err != nil || j.timestamps == 0 {
		return wall, 0, err
	}
	var ticks [2]uint64
	err = check(vk.GetQueryPoolResults(j.handle, j.timestamps, 0, 2, unsafe.Sizeof(ticks), unsafe.Pointer(&ticks), 8,
		vk.QueryResult64Bit|vk.QueryResultWaitBit), "read the timestamps")
	elapsed := (ticks[1] - ticks[0]) & (1<<j.timestampBits - 1)
	return wall, time.Duration(float64(elapsed) * float64(j.limits.TimestampPeriod)), err
}

func (j *job) timestamp(stage, query uint32) {
	if j.timestamps != 0 {
		vk.CmdWriteTimestamp(j.commands, stage, j.timestamps, query)
	}
}

func (j *job) download(ctx context.Context) error {
	written := slices.DeleteFunc(j.transfers, func(t *transfer) bool { return !*t.written })
	_, err := j.submit(ctx, func() {
		j.barrier()
		for _, t := range written {
			j.record(t, false)
		}
		j.barrier()
	})
	if err != nil {
		return err
	}
	for _, t := range written {
		j.stage(t, false)
	}
	return nil
}
