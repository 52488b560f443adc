package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/data"
)

// The files of a saved dispatch, besides its data.
const (
	savedShader = "shader.spv"
	savedScript = "check.sh"
)

// MayCapture reports whether a dispatch could come to be saved, so that its inputs
// must be kept. The shader's name is that in its findings.
func (j *Journal) MayCapture(origin Origin, shader string) bool {
	if j.Capture == "" || j.Filter == nil {
		return j.Capture != "" && j.Check
	}
	return slices.ContainsFunc(append([]string{fmt.Sprint(origin.Dispatch), origin.Pipeline, shader}, origin.Labels...), j.Filter.MatchString)
}

// ShouldCapture decides on a dispatch that passed MayCapture, before its findings are recorded.
func (j *Journal) ShouldCapture(findings []diag.Diagnostic) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.Filter != nil || slices.ContainsFunc(findings, func(d diag.Diagnostic) bool { return j.seen[keyOf(d)] < limits.CapturesOfAFinding })
}

// Save writes a dispatch to a new folder, and returns its path. If it cannot, it
// says why and returns "": the application is not to fail for that.
func (j *Journal) Save(origin Origin, module []byte, inputs *data.Saved) string {
	folder, err := newFolder(j.Capture, fmt.Sprintf("dispatch-%06d", origin.Dispatch))
	if err == nil {
		origin.Program = programName()
		err = errors.Join(
			os.WriteFile(filepath.Join(folder, savedShader), module, 0o666),
			os.WriteFile(filepath.Join(folder, savedScript), []byte(script(origin, inputs)), 0o777))
	}
	for name, content := range inputs.Files {
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), content, 0o666)
		}
	}
	if err != nil {
		fmt.Fprintf(j.stderr, "lockstep: cannot save dispatch %d: %s\n", origin.Dispatch, diag.Escape(err.Error()))
		return ""
	}
	return folder
}

// newFolder adds a number to a name that an earlier run has taken.
func newFolder(parent, name string) (string, error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	for n, folder := 2, filepath.Join(parent, name); ; n, folder = n+1, filepath.Join(parent, fmt.Sprint(name, "-", n)) {
		if err := os.Mkdir(folder, 0o777); !errors.Is(err, fs.ErrExist) {
			return folder, err
		}
	}
}

// script returns the command that repeats a dispatch, and takes more flags or another command.
func script(origin Origin, inputs *data.Saved) string {
	var b strings.Builder
	fmt.Fprintf(&b, "#!/bin/sh\n# Repeats %s.\n", diag.Escape(origin.String()))
	for _, caveat := range inputs.Caveats {
		fmt.Fprintf(&b, "# It may differ: %s.\n", diag.Escape(caveat))
	}
	fmt.Fprintf(&b, "cd \"$(dirname \"$0\")\" || exit 2\n"+
		"command=check\ncase $1 in profile | dap) command=$1 && shift ;; esac\nlockstep \"$command\" %s", savedShader)
	for _, flag := range inputs.Flags {
		b.WriteString(" \\\n ")
		for _, word := range flag {
			b.WriteString(" " + diag.ShellQuote(word))
		}
	}
	return b.String() + " \"$@\"\n"
}
