package lockstep_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep"
)

func TestAnAtomicLoadNeverSeesAnEarlierWorkgroupsStore(t *testing.T) {
	const source = `@group(0) @binding(0) var<storage, read_write> stale: array<u32>;
		var<workgroup> flags: array<atomic<u32>, 256>;
		@compute @workgroup_size(256) fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
			atomicStore(&flags[i], group.x + 1);
			let seen = atomicLoad(&flags[255 - i]);
			stale[256 * group.x + i] = u32(seen != 0 && seen != group.x + 1);
		}`
	for _, options := range engines() {
		options.Threads = 1
		stale := make([]uint32, 2*256)
		_, err := compile(t, source, options).Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{2, 1, 1}, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(stale)}}})
		if err != nil || slices.Max(stale) != 0 {
			t.Errorf("%+v: invocation %d saw it (%v)", options, slices.Index(stale, 1), err)
		}
	}
}
