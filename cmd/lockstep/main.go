// Command lockstep runs, checks, tests and compiles SPIR-V compute shaders.
package main

import (
	"os"

	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/cli"
)

func main() {
	alloc.PostponeCollection()
	os.Exit(cli.Main())
}
