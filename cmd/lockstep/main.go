// Command lockstep runs, checks, tests and compiles SPIR-V compute shaders.
package main

import (
	"os"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/memory"
)

func main() {
	memory.GrowStack()
	memory.PostponeCollection()
	os.Exit(cli.Main())
}
