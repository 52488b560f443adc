package driver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/limits"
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
