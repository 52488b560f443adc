package toolchain_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// Loading the C library, or touching the pages of the compilers, takes longer than
// the work on a small module.
func TestTheSmallProgramStaysSmall(t *testing.T) {
	list := exec.Command(testenv.Tool(t, "go"), "list", "-deps", "../../cmd/lockstep-spirv")
	list.Env = append(os.Environ(), "CGO_ENABLED=1")
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	const module = "github.com/lockstep/lockstep"
	imported := strings.Fields(string(out))
	if !slices.Contains(imported, module+"/internal/spv/validate") {
		t.Fatalf("go list printed %q", out)
	}
	for _, heavy := range []string{"runtime/cgo", "github.com/ebitengine/purego", module, module + "/internal/front/source"} {
		if slices.Contains(imported, heavy) {
			t.Errorf("lockstep-spirv imports %s", heavy)
		}
	}
}
