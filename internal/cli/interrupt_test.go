package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

func TestInterruptStopsAShaderAndWritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	const endless = `@group(0) @binding(0) var<storage, read_write> flag: atomic<u32>;
		@compute @workgroup_size(1) fn main() { while atomicLoad(&flag) == 0 {} }`
	ctx, interrupt := context.WithCancel(t.Context())
	defer time.AfterFunc(50*time.Millisecond, interrupt).Stop()
	var out strings.Builder
	status := Run(ctx, strings.Fields("run - --bind flag=0 --out flag=out.bin"), strings.NewReader(endless), &out, &out)
	if left, _ := os.ReadDir("."); status != int(statusInterrupted) || out.String() != "interrupted\n" || len(left) > 0 {
		t.Errorf("exit status %d, output %q, files %v", status, &out, left)
	}
}

// The shader strays only at the default subgroup size, and is endless at that or another.
func TestInterruptedCheckShowsWhatItHasFound(t *testing.T) {
	const shader = `enable subgroups;
		@group(0) @binding(0) var<storage, read_write> v: array<u32>;
		@compute @workgroup_size(1) fn main(@builtin(subgroup_size) size: u32) {
			if size == 32 { v[size] = 1; }
			while size == %d && v[0] != 1 { v[0] += 2; }
		}`
	for flags, endlessAt := range map[string]int{"": 32, "--subgroup-size all": 8} {
		var out strings.Builder
		found := testenv.WithGrowingDeadline(t, func(deadline context.Context) bool {
			ctx, interrupt := context.WithCancel(t.Context())
			context.AfterFunc(deadline, interrupt)
			out.Reset()
			status := Run(ctx, strings.Fields("check - --bind v=zeros:1 "+flags), strings.NewReader(fmt.Sprintf(shader, endlessAt)), &out, &out)
			if status != int(statusInterrupted) {
				t.Fatalf("%q: exit status %d:\n%s", flags, status, &out)
			}
			return strings.Contains(out.String(), "[out-of-bounds]")
		})
		if !found || !strings.HasSuffix(out.String(), "interrupted\n") {
			t.Errorf("%q: got\n%s", flags, &out)
		}
	}
}
