package driver

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/vk"
)

// ShaderModule is a VkShaderModule. It is read only when a compute pipeline uses it,
// so that an application may make modules for stages that it never runs.
type ShaderModule struct {
	object
	code   []byte
	shader func() (*lockstep.Shader, error)
}

func newShaderModule(info *vk.ShaderModuleCreateInfo) *ShaderModule {
	m := &ShaderModule{code: slices.Clone(slice((*byte)(unsafe.Pointer(info.PCode)), info.CodeSize))}
	m.shader = sync.OnceValues(func() (*lockstep.Shader, error) {
		return lockstep.Parse(context.Background(), m.fileName(), m.code, lockstep.LoadOptions{Language: lockstep.Binary})
	})
	return m
}

// fileName stands for the module in findings that have no line of source.
func (m *ShaderModule) fileName() string {
	return cmp.Or(m.debugName(), fmt.Sprintf("shader-%08x.spv", crc32.ChecksumIEEE(m.code)))
}

func (d *Device) CreateShaderModule(info *vk.ShaderModuleCreateInfo, handle *vk.ShaderModule) vk.Result {
	register(handle, newShaderModule(info))
	return vk.Success
}

func (d *Device) DestroyShaderModule(handle vk.ShaderModule) { unregister[ShaderModule](handle) }

// Pipeline is a compute VkPipeline.
type Pipeline struct {
	object
	module    *ShaderModule
	options   lockstep.Options
	program   *lockstep.Program
	sets      int // how many of the first descriptor sets its resources are in
	pushBytes int
	pace      pace
	destroyed atomic.Bool
}

func (p *Pipeline) String() string {
	if name := cmp.Or(p.debugName(), p.module.debugName()); name != "" {
		return fmt.Sprintf("the pipeline %q", name)
	}
	return fmt.Sprintf("the pipeline of the entry point %q", p.options.Entry)
}

func (d *Device) CreateComputePipelines(_ vk.PipelineCache, infos []vk.ComputePipelineCreateInfo, handles []vk.Pipeline) (result vk.Result) {
	clear(handles)
	for i := range infos {
		info, flags := &infos[i], uint64(infos[i].Flags)
		if wide := vk.Find[vk.PipelineCreateFlags2CreateInfo](info.PNext); wide != nil {
			flags = wide.Flags
		}
		if flags&vk.PipelineCreateFailOnPipelineCompileRequiredBit != 0 {
			result = cmp.Or(result, vk.PipelineCompileRequired)
		} else if p, err := d.newPipeline(info); err != nil {
			say("vkCreateComputePipelines: %v", err)
			result = vk.ErrorUnknown
		} else {
			register(&handles[i], p)
		}
		if result != vk.Success && flags&vk.PipelineCreateEarlyReturnOnFailureBit != 0 && handles[i] == 0 {
			break
		}
	}
	return result
}

func (d *Device) newPipeline(info *vk.ComputePipelineCreateInfo) (*Pipeline, error) {
	start, layout := clock(), get[PipelineLayout](info.Layout)
	p := &Pipeline{module: moduleOf(&info.Stage), options: d.optionsOf(&info.Stage)}
	shader, err := p.module.shader()
	if err != nil {
		return nil, err
	}
	if p.program, err = shader.Compile(context.Background(), p.options); err != nil {
		return nil, err
	}
	if err := p.link(layout); err != nil {
		return nil, cmp.Or(p.program.Close(), err)
	}
	if f := vk.Find[vk.PipelineCreationFeedbackCreateInfo](info.PNext); f != nil {
		*f.PPipelineCreationFeedback = vk.PipelineCreationFeedback{Flags: vk.PipelineCreationFeedbackValidBit, Duration: uint64(clock() - start)}
		clear(slice(f.PPipelineStageCreationFeedbacks, f.PipelineStageCreationFeedbackCount))
	}
	return p, nil
}

func moduleOf(stage *vk.PipelineShaderStageCreateInfo) *ShaderModule {
	inline := vk.Find[vk.ShaderModuleCreateInfo](stage.PNext)
	if stage.Module != 0 || inline == nil {
		return get[ShaderModule](stage.Module)
	}
	m := newShaderModule(inline)
	if name := vk.Find[vk.DebugUtilsObjectNameInfoEXT](stage.PNext); name != nil {
		m.name.Store(new(text(name.PObjectName)))
	}
	return m
}

func (d *Device) optionsOf(stage *vk.PipelineShaderStageCreateInfo) lockstep.Options {
	s := &d.journal.Settings
	o := lockstep.Options{
		Entry: text(stage.PName), Device: &d.cpu, SubgroupSize: s.SubgroupSize, Threads: s.Threads,
		Engine: lockstep.Engine(s.Engine), ISA: lockstep.ISA(s.ISA), Check: s.Check, Strict: s.Strict,
		ExplainOnce: true, AdaptsToLimits: true, Coverage: d.journal.Coverage, CheckMemory: int64(s.CheckMemory) << 20,
		Robust: !s.Check, // only a check reports stray accesses

		RobustBuffers: d.enabled["robustBufferAccess"], RobustImages: d.enabled["robustImageAccess"] || d.enabled["robustImageAccess2"],
	}
	if required := vk.Find[vk.PipelineShaderStageRequiredSubgroupSizeCreateInfo](stage.PNext); required != nil {
		o.SubgroupSize = int(required.RequiredSubgroupSize)
	}
	if spec := stage.PSpecializationInfo; spec != nil {
		o.Specialization = lockstep.Specialization{}
		data := slice((*byte)(spec.PData), spec.DataSize)
		for _, e := range slice(spec.PMapEntries, spec.MapEntryCount) {
			if uintptr(e.Offset)+e.Size > spec.DataSize {
				refuse("specialisation constant %d lies outside its data", e.ConstantID)
			}
			var bits [8]byte
			copy(bits[:], data[e.Offset:][:e.Size])
			o.Specialization[e.ConstantID] = binary.LittleEndian.Uint64(bits[:])
		}
	}
	return o
}

// link finds the program's resources in a layout.
func (p *Pipeline) link(layout *PipelineLayout) error {
	needs := p.program.Interface()
	for i := range needs.Resources {
		r := &needs.Resources[i]
		if int(r.Set) >= len(layout.sets) || layout.sets[r.Set].find(r.Binding) == nil {
			return fmt.Errorf("the shader uses %v, which the pipeline's layout lacks", r)
		}
		p.sets = max(p.sets, int(r.Set)+1)
	}
	if needs.Push != nil {
		if p.pushBytes = needs.Push.Type.Size; p.pushBytes > maxPushBytes {
			return fmt.Errorf("%d bytes of push constants are more than the limit of %d", p.pushBytes, maxPushBytes)
		}
	}
	return nil
}

func (d *Device) DestroyPipeline(handle vk.Pipeline) {
	if p := unregister[Pipeline](handle); p != nil {
		p.destroyed.Store(true)
		d.retire(func() {
			if err := p.program.Close(); err != nil {
				say("vkDestroyPipeline: %v", err)
			}
		})
	}
}

// PipelineCache is a VkPipelineCache. It holds nothing: compiling takes milliseconds,
// and machine code from a file would have to be trusted.
type PipelineCache struct{ object }

func (d *Device) CreatePipelineCache(_ *vk.PipelineCacheCreateInfo, handle *vk.PipelineCache) vk.Result {
	register(handle, &PipelineCache{})
	return vk.Success
}

func (d *Device) DestroyPipelineCache(handle vk.PipelineCache) { unregister[PipelineCache](handle) }

func (d *Device) MergePipelineCaches(vk.PipelineCache, []vk.PipelineCache) vk.Result {
	return vk.Success
}

func (d *Device) GetPipelineCacheData(_ vk.PipelineCache, size *uintptr, data unsafe.Pointer) vk.Result {
	header := []vk.PipelineCacheHeaderVersionOne{{HeaderVersion: 1, PipelineCacheUUID: uuid}}
	bytes := lockstep.Bytes(header)
	header[0].HeaderSize = count(bytes)
	if data != nil && int(*size) < len(bytes) {
		*size = 0
		return vk.Incomplete
	}
	*size = uintptr(len(bytes))
	copy(slice((*byte)(data), *size), bytes)
	return vk.Success
}
