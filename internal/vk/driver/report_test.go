package driver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/internal/vk"
)

const racing = declareData + "@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { data[0] += i + 1; }"

func (r *rig) name(kind uint32, handle uint64, name string) {
	r.ok(r.SetDebugUtilsObjectNameEXT(&vk.DebugUtilsObjectNameInfoEXT{ObjectType: kind, ObjectHandle: handle, PObjectName: cString(name)}))
}

func TestAFindingIsToldOnceInTheApplicationsWords(t *testing.T) {
	r := newRig(t, "LOCKSTEP_CHECK=1")
	buffer, _ := r.buffer(0)
	clean, k := r.onBuffer(increment, buffer), r.onBuffer(racing, buffer)
	r.name(vk.ObjectTypeDevice, uint64(buffer), "totals")
	r.name(vk.ObjectTypeDevice, uint64(k.pipeline), "sum")
	r.queues[0].QueueBeginDebugUtilsLabelEXT(&vk.DebugUtilsLabelEXT{PLabelName: cString("frame")})
	r.run(clean.once)
	for range 2 {
		r.run(func(b *CommandBuffer) {
			b.CmdBeginDebugUtilsLabelEXT(&vk.DebugUtilsLabelEXT{PLabelName: cString("reduce")})
			k.once(b)
			b.CmdEndDebugUtilsLabelEXT()
		})
	}
	for _, want := range []string{"test.wgsl:2:", "totals", "in dispatch 2 of", `pipeline "sum", under "frame > reduce"`} {
		r.expectSaid(want)
	}
	if strings.Contains(r.said.String(), "dispatch 3") {
		t.Errorf("a finding is told again:\n%s", r.said)
	}
}

func TestARaceIsNoFindingWithoutACheck(t *testing.T) {
	r := newRig(t)
	buffer, _ := r.buffer(0)
	r.run(r.onBuffer(racing, buffer).once)
	if r.said.Len() > 0 {
		t.Errorf("the driver said %s", r.said)
	}
}

func TestCaptureSavesTheInputs(t *testing.T) {
	for filter, want := range map[string]int{"": limits.CapturesOfAFinding, "1|1.": 1 + 10, "sum": 20} {
		folder := t.TempDir()
		r := newRig(t, "LOCKSTEP_CHECK=1", "LOCKSTEP_CAPTURE="+folder, "LOCKSTEP_CAPTURE_FILTER="+filter)
		buffer, _ := r.buffer(7)
		k := r.onBuffer(racing, buffer)
		r.name(vk.ObjectTypeDevice, uint64(k.pipeline), "sum")
		for range 20 {
			r.run(k.once)
		}
		saved, _ := os.ReadDir(folder)
		input, _ := os.ReadFile(filepath.Join(folder, "dispatch-000001", "0-0.bin"))
		script, _ := os.ReadFile(filepath.Join(folder, "dispatch-000001", "check.sh"))
		if len(saved) != want || string(input) != string(lockstep.Bytes([]uint32{7})) || !strings.Contains(string(script), "--bind 0:0=0-0.bin") {
			t.Errorf("filter %q: %d dispatches are saved, the first with %v and\n%s", filter, len(saved), input, script)
		}
	}
}

func TestAnAddressReachesTheEndOfItsBuffer(t *testing.T) {
	r := newRig(t)
	buffer, _ := r.buffer(1, 2, 3)
	address := r.GetBufferDeviceAddress(&vk.BufferDeviceAddressInfo{Buffer: buffer})
	expectEqual(t, r.addressed.reach(address+4), lockstep.Bytes([]uint32{2, 3})...)
	expectEqual(t, r.addressed.reach(address+12))
	r.DestroyBuffer(buffer)
	expectEqual(t, r.addressed.reach(address))
}

func TestRobustnessCoversOnlyItsOwnDescriptors(t *testing.T) {
	const storageImage = 3
	const declarations = declareData + `var<workgroup> tile: array<u32, 4>; var<private> own: array<u32, 4>;
		@group(0) @binding(1) var picture: texture_storage_2d<r32uint, write>;`
	for _, test := range []struct {
		feature, statement string
		warnings, errors   int
	}{
		{"", "data[i] = 1;", 0, 1},
		{"robustBufferAccess", "data[i] = 1;", 1, 0},
		{"robustBufferAccess", "let v = data[i]; if i > 0 { data[0] = v; }", 1, 0},
		{"robustImageAccess", "data[i] = 1;", 0, 1},
		{"robustImageAccess", "textureStore(picture, vec2(i), vec4u());", 1, 0},
		{"robustBufferAccess", "textureStore(picture, vec2(i), vec4u());", 0, 1},
		{"robustBufferAccess", "tile[i] = 1;", 0, 1},
		{"robustBufferAccess", "let v = own[i]; if i > 0 { data[0] = v; }", 0, 1},
		{"robustBufferAccess", "data[i] = tile[i];", 1, 1},
	} {
		r := newRig(t, "LOCKSTEP_CHECK=1")
		r.enabled[test.feature] = true
		buffer, _ := r.buffer(9)
		image, _ := r.image(texel.R32UInt, 2, 2, vk.ImageCreateInfo{})
		view := create(r, r.CreateImageView, vk.ImageViewCreateInfo{
			Image: image, Format: uint32(texel.R32UInt), SubresourceRange: vk.ImageSubresourceRange{LevelCount: 1, LayerCount: 1},
		})
		compiled, err := wgsl.Compile("test.wgsl", declarations+"@compute @workgroup_size(1) fn main() { let i = data[0]; "+test.statement+" }", wgsl.Options{Unclamped: true, Checked: true})
		if err != nil {
			t.Fatal(err)
		}
		k := r.kernel(vk.PipelineShaderStageCreateInfo{Module: r.moduleOf(compiled.Module.Encode()), PName: cString("main")}, storage, storageImage)
		r.UpdateDescriptorSets([]vk.WriteDescriptorSet{k.write(0, storage, buffer, vk.WholeSize), {
			DstSet: k.set, DstBinding: 1, DescriptorCount: 1, DescriptorType: storageImage, PImageInfo: &vk.DescriptorImageInfo{ImageView: view},
		}}, nil)
		r.run(k.once)
		if said := r.said.String(); strings.Count(said, " warning: ") != test.warnings || strings.Count(said, " error: ") != test.errors {
			t.Errorf("%s with %q: the driver said\n%s", test.statement, test.feature, said)
		}
	}
}
