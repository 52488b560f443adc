package interp

import (
	"reflect"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

// Neither x86 nor an emulator would show a missing fence, so this reads the program.
func TestFencesAcrossWorkgroupsReachTheProcessor(t *testing.T) {
	isFence := func(o op) bool { return reflect.ValueOf(o.run).Pointer() == reflect.ValueOf(fence).Pointer() }
	for code, want := range map[string]bool{
		"fence scope=device orders=buffer semantics=release":                   true,
		"fence scope=device orders=buffer semantics=acquire":                   true,
		"barrier scope=device orders=buffer semantics=acquire|release":         true,
		"subgroupbarrier scope=device orders=buffer semantics=acquire|release": true,
		"barrier scope=workgroup orders=buffer semantics=acquire|release":      false,
		"fence scope=device orders=workgroup semantics=release":                false,
	} {
		f, err := ir.Parse("test", "func \"main\" size 8, 1, 1 subgroup 4\n"+code)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.ContainsFunc(compile(f, nil).code, isFence); got != want {
			t.Errorf("%s: a fence is %v, want %v", code, got, want)
		}
	}
}
