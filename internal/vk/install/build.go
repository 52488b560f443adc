package install

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
)

const (
	module        = "github.com/lockstep/lockstep"
	libraryFolder = "cmd/liblockstep_vulkan"
)

// source is what to build the library from. One field is set.
type source struct {
	clone   string // the root of a checkout
	version string // of the module, for the go command to fetch
}

func (s source) String() string {
	if s.clone != "" {
		return s.clone
	}
	return module + "@" + s.version
}

// findSource looks for a clone only where the program was compiled and where it
// lies. The working folder is never searched: whatever is found gets run.
func findSource(program, version string) (source, error) {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Sum != "" {
		return source{version: info.Main.Version}, nil // from "go install ...@version"
	}
	_, thisFile, _, _ := runtime.Caller(0) // relative under -trimpath
	for _, folder := range []string{filepath.Join(thisFile, "../../../.."), filepath.Dir(program)} {
		if filepath.IsAbs(folder) && exists(filepath.Join(folder, libraryFolder)) {
			return source{clone: folder}, nil
		}
	}
	if strings.HasPrefix(version, "v") && !strings.HasSuffix(version, "+dirty") {
		return source{version: version}, nil
	}
	return source{}, diag.Errorf(diag.Usage, diag.Position{}, "%s is not beside %s, and its source cannot be found", LibraryName, program).
		WithHelp("in a clone, run: go build -buildmode=c-shared -o %s ./%s", filepath.Join(filepath.Dir(program), LibraryName), libraryFolder)
}

// changedSince reports whether any source file is newer than a time, as make would.
func (s source) changedSince(built time.Time) (changed bool) {
	if s.clone == "" {
		return false
	}
	// What cannot be read cannot be built from either.
	_ = fs.WalkDir(os.DirFS(s.clone), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if slices.Contains([]string{".go", ".s", ".c", ".h", ".mod"}, filepath.Ext(path)) {
			info, err := entry.Info()
			changed = changed || err == nil && info.ModTime().After(built)
		}
		return nil
	})
	return changed
}

// build replaces the library in one step, so that runs side by side are safe.
func build(ctx context.Context, from source, library string, log io.Writer) error {
	if err := checkTools(ctx); err != nil {
		return err
	}
	fmt.Fprintln(log, diag.Escape(fmt.Sprintf("lockstep: building the Vulkan driver from %s into %s", from, filepath.Dir(library))))
	started := time.Now()
	scratch, err := os.MkdirTemp(filepath.Dir(library), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	built, folder := filepath.Join(scratch, LibraryName), from.clone
	steps := [][]string{{"build", "-buildmode=c-shared", "-buildvcs=false", "-o", built, module + "/" + libraryFolder}}
	if from.clone == "" {
		// "go install" refuses to make a shared library of a version, but a module that requires it can.
		folder = scratch
		steps = slices.Insert(steps, 0, []string{"mod", "init", "driver"}, []string{"get", module + "/" + libraryFolder + "@" + from.version})
	}
	for _, args := range steps {
		if _, err := runGo(ctx, folder, args...); err != nil {
			return err
		}
	}
	// A file that was edited during the build is then newer than the library.
	if err := os.Chtimes(built, started, started); err != nil {
		return err
	}
	return os.Rename(built, library)
}

func checkTools(ctx context.Context) error {
	missing := func(tool string) error {
		return diag.Errorf(diag.Usage, diag.Position{}, "building the Vulkan driver needs %s, which is not on PATH", tool).
			WithHelp("install it, or use a release archive, which holds %s", LibraryName)
	}
	if _, err := exec.LookPath("go"); err != nil {
		return missing("Go")
	}
	setting, err := runGo(ctx, "", "env", "CC")
	if err != nil {
		return err
	}
	compiler, _, _ := strings.Cut(setting, " ")
	if _, err := exec.LookPath(compiler); err != nil {
		return missing("a C compiler (" + compiler + ")")
	}
	return nil
}

// runGo runs the go command for this machine, whatever the user's shell is set to build for.
func runGo(ctx context.Context, folder string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = folder
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=1", "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("cannot build the Vulkan driver: go %s: %w\n%s", args[0], err, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}
