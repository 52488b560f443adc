package validate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/spv/validate"
)

// A fault may be only a warning if it cannot change what the module does.
func TestToleratedFaultsAreHarmless(t *testing.T) {
	const path = "testdata/tolerated.spvasm"
	warnings, err := validate.Module(assemble(t, path, readFile(t, path)), target(t, "vulkan1.1"))
	if err != nil || len(warnings) != 2 {
		t.Fatalf("got %v and the warnings %v, want only two warnings", err, warnings)
	}
	shader, err := lockstep.Load(t.Context(), path, lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	program, err := shader.Compile(t.Context(), lockstep.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	words := []uint32{21, 0}
	dispatch := lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(words)}}}
	if _, err := program.Dispatch(t.Context(), &dispatch); err != nil {
		t.Fatal(err)
	}
	if want := []uint32{21, 42}; !slices.Equal(words, want) {
		t.Errorf("got %v, want %v", words, want)
	}
}

func TestABufferWithAMisplacedBlockKeepsItsLayoutRules(t *testing.T) {
	text := strings.Replace(readFile(t, "testdata/tolerated.spvasm"), "1 Offset 4", "1 Offset 6", 1)
	if _, err := validate.Module(assemble(t, "", text), target(t, "vulkan1.1")); err == nil || !strings.Contains(err.Error(), "at offset 6") {
		t.Errorf("got %v, want an error about the offset", err)
	}
}
