package amber_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/amber"
)

func TestRunAtSizesNamesTheFirstThatFails(t *testing.T) {
	script, err := amber.Parse("size.vkscript", strings.NewReader(`[compute shader wgsl]
enable subgroups;
@group(0) @binding(0) var<storage, read_write> v: u32;
@compute @workgroup_size(1) fn main(@builtin(subgroup_size) size: u32) { v = size; }

[test]
ssbo 0 subdata uint 0 0
compute 1 1 1
probe ssbo uint 0 0 < 16
`))
	if err != nil {
		t.Fatal(err)
	}
	if result := script.RunAtSizes(t.Context(), amber.Options{}, []int{4, 8}); result.Status != amber.Pass {
		t.Errorf("at small sizes: %s, %v", result.Status, result.Err)
	}
	result := script.RunAtSizes(t.Context(), amber.Options{}, []int{4, 16, 32})
	if result.Status != amber.Fail || len(result.Warnings) != 1 || !strings.HasSuffix(result.Warnings[0].Message, "size 16") {
		t.Errorf("got %s with the warnings %v", result.Status, result.Warnings)
	}
}
