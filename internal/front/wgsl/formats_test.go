package wgsl_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/front/types"
)

func TestEveryStorageFormatIsDeclaredAsItself(t *testing.T) {
	// "Texel Formats" in the specification has 40, with those of texture_formats_tier1.
	if len(types.Formats) != 40 || !slices.Contains(types.Formats, "bgra8unorm") {
		t.Errorf("the formats are %v", types.Formats)
	}
	for _, name := range types.Formats {
		format := types.Format(name)
		text := fmt.Sprintf("@group(0) @binding(0) var t: texture_storage_1d<%s, write>;"+
			"@compute @workgroup_size(1) fn main() { textureStore(t, 0, vec4<%v>()); }", name, format.Scalar())
		shader, err := lockstep.Parse(t.Context(), "s.wgsl", []byte(text), lockstep.LoadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		needs, err := shader.Reflect("", nil)
		if err != nil || needs.Resources[0].Image.Format != lockstep.Format(format.Texel()) {
			t.Errorf("%s: got %v, %v", name, needs, err)
		}
	}
}
