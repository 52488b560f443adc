package cpu

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/spv/reflect"
)

// deviceLimit is one of Vulkan's, at the value where GPUs in common use stop. Nearly all
// go past what Vulkan guarantees of some limits, and to report those would be noise.
type deviceLimit struct {
	name, unit string
	most       uint64
	where      string
	// universal says that asking the device would not help.
	universal bool
}

var (
	groupCounts = [3]deviceLimit{
		{"maxComputeWorkGroupCount", "workgroups along x", 65535, "WebGPU and many integrated GPUs", false},
		{"maxComputeWorkGroupCount", "workgroups along y", 65535, "most GPUs", true},
		{"maxComputeWorkGroupCount", "workgroups along z", 65535, "most GPUs", true},
	}
	groupInvocations = deviceLimit{"maxComputeWorkGroupInvocations", "invocations in a workgroup", 1024, "most GPUs", false}
	groupDepth       = deviceLimit{"maxComputeWorkGroupSize", "invocations along z", 64, "many GPUs", false}
	groupMemory      = deviceLimit{"maxComputeSharedMemorySize", "bytes of workgroup memory", 32 << 10, "many GPUs", false}
	pushBytes        = deviceLimit{"maxPushConstantsSize", "bytes of push constants", 256, "most GPUs", false}
	uniformBytes     = deviceLimit{"maxUniformBufferRange", "bytes in a uniform buffer", 64 << 10, "many GPUs", false}
)

// appendLimits appends a warning for each limit that the dispatch is past.
func (d *Dispatch) appendLimits(findings []diag.Diagnostic) []diag.Diagnostic {
	p := d.pipeline
	test := func(limit *deviceLimit, need uint64) {
		if need <= limit.most || p.options.AdaptsToLimits && !limit.universal {
			return
		}
		findings = append(findings, diag.Diagnostic{
			ID: string(diag.DeviceLimit), Warning: true, Help: "stay within that, or ask the device for its " + limit.name,
			Note: diag.Note{
				Position: diag.Position{File: p.source.Index.Module.File},
				Message:  fmt.Sprintf("%d %s are more than Vulkan guarantees, and than the %d of %s", need, limit.unit, limit.most, limit.where),
				Excerpt:  limit.name + ": " + limit.unit, // which tells these findings apart
			},
		})
	}
	for axis, count := range d.Groups {
		test(&groupCounts[axis], uint64(d.Base[axis])+uint64(count))
	}
	needs, f := p.source.Needs, d.variant.Func
	test(&groupInvocations, uint64(f.Invocations()))
	test(&groupDepth, uint64(f.Size[2]))
	test(&groupMemory, uint64(needs.WorkgroupMemory))
	if needs.Push != nil {
		test(&pushBytes, needs.Push.Block.Size)
	}
	var largest uint64
	for _, v := range p.variables {
		if v.Kind == reflect.UniformBuffer {
			largest = max(largest, v.Block.Size)
		}
	}
	test(&uniformBytes, largest)
	return findings
}
