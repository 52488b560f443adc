package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// One use of text/template, or any other lookup of a method by name, makes the
// program a third larger and slower to start.
func TestTheLinkerCanDropUnusedMethods(t *testing.T) {
	if testing.Short() {
		t.Skip("links the whole program")
	}
	main := filepath.Join(testenv.Root(t), "cmd", "lockstep")
	out, err := exec.Command(testenv.Tool(t, "go"), "build", "-ldflags=-dumpdep", "-o", os.DevNull, main).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "-> main.main") {
		t.Fatalf("%v: %.500s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, "<ReflectMethod>") {
			t.Fatalf("a method is looked up by name: %s", line)
		}
	}
}
