// Command lockstep-spirv is lockstep's as, dis and val alone, in a program that
// starts faster. Under the name spirv-as, spirv-dis or spirv-val it is that tool.
package main

import (
	"os"

	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/toolchain"
)

func main() {
	alloc.PostponeCollection()
	os.Exit(toolchain.Main())
}
