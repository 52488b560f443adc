package cli

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// TestDebugAdapter runs the extension's test, whose client is the one that VS Code's own adapters are tested with.
func TestDebugAdapter(t *testing.T) {
	const client = "@vscode/debugadapter-testsupport"
	node := func(args ...string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "node"), args...)
		cmd.Dir = filepath.Join(testenv.Root(t), "editors", "vscode")
		return cmd.CombinedOutput()
	}
	if _, err := node("--require", client, "--eval", ""); err != nil {
		testenv.Missing(t, client+", from npm install in editors/vscode or on NODE_PATH")
	}
	if out, err := node("adapter.test.js"); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
