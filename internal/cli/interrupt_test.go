package cli

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/console"
)

func TestInterruptStopsAShaderAndWritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	const endless = `@group(0) @binding(0) var<storage, read_write> flag: atomic<u32>;
		@compute @workgroup_size(1) fn main() { while atomicLoad(&flag) == 0 {} }`
	ctx, interrupt := context.WithCancel(t.Context())
	defer time.AfterFunc(50*time.Millisecond, interrupt).Stop()
	var out strings.Builder
	status := Run(ctx, strings.Fields("run - --bind flag=0 --out flag=out.bin"), strings.NewReader(endless), &out, &out)
	if left, _ := os.ReadDir("."); status != int(console.Interrupted) || out.String() != "interrupted\n" || len(left) > 0 {
		t.Errorf("exit status %d, output %q, files %v", status, &out, left)
	}
}
