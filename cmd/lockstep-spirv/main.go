// Command lockstep-spirv is lockstep's as, dis and val alone. Under the name
// spirv-as, spirv-dis or spirv-val it is that tool.
package main

import (
	"os"

	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/cli"
)

func main() {
	alloc.PostponeCollection()
	os.Exit(cli.ToolchainMain())
}
