package amber_test

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/amber"
)

func TestAnUnsetBufferStaysSoThroughACopy(t *testing.T) {
	for initializer, want := range map[string]int{"UNSET": 1, "FILL 0": 0} {
		result := run(t, "unset.amber", fmt.Sprintf(`#!amber
SHADER compute add WGSL
@group(0) @binding(0) var<storage, read_write> v: array<u32>;
@compute @workgroup_size(1) fn main() { v[0] += 1; }
END
BUFFER first DATA_TYPE uint32 SIZE 2 %s
BUFFER second DATA_TYPE uint32 SIZE 2 FILL 0
PIPELINE compute p
  ATTACH add
  BIND BUFFER second AS storage DESCRIPTOR_SET 0 BINDING 0
END
COPY first TO second
RUN p 1 1 1
`, initializer), amber.Options{Options: lockstep.Options{Check: true}})
		if len(result.Findings) != want || want > 0 && result.Findings[0].ID != lockstep.Uninitialized {
			t.Errorf("%s: found %v, and %v", initializer, result.Findings, result.Err)
		}
	}
}
