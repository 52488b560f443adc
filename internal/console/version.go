package console

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// releaseVersion is set by scripts/release, through the linker.
var releaseVersion string

// Version is that of the release, or what the go command stamped: a tag, or a date and a commit.
func Version() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Build is what --version prints.
func Build() string {
	return fmt.Sprintf("lockstep %s %s %s/%s", Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
