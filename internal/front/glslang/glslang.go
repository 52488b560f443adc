// Package glslang compiles GLSL and HLSL compute shaders by running Khronos's
// glslang, version 12 or later.
//
// The shader goes to glslang's standard input and each user's string is joined
// to its flag, so that no name can be taken for an option. glslang runs in a
// scratch folder, so that the working directory is not searched for includes.
package glslang

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

// Input is a shader and the way to compile it.
type Input struct {
	File string // the user's name for the file that holds Text
	Line int    // of File, where Text begins
	Text string
	HLSL bool

	Entry string // the function that is an HLSL shader's entry point; "main" if empty
	// Version is that of the module. With Raise, a later one is used if the
	// shader needs it.
	Version spirv.Version
	Raise   bool

	Defines     []string          // NAME or NAME=VALUE
	IncludeDirs []string          // searched after Files
	Files       map[string]string // files to include that are not on disk, by relative path
}

// stdinName is what glslang calls its standard input.
const stdinName = "stdin"

// Find returns the path of glslang, or an error that says how to install it.
func Find() (string, error) {
	for _, name := range []string{"glslang", "glslangValidator"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", diag.Errorf(diag.Unsupported, diag.Position{}, "GLSL and HLSL need glslang or glslangValidator on PATH").
		WithHelp("install it with `apt install glslang-tools` or `brew install glslang`, or from the Vulkan SDK")
}

// job is one compilation.
type job struct {
	Input
	tool    string
	scratch string
	dirs    []string // IncludeDirs, made absolute
}

// run returns the SPIR-V binary, with glslang's own file names and lines.
func (j *job) run(ctx context.Context) ([]byte, error) {
	if err := j.writeFiles(); err != nil {
		return nil, err
	}
	args, err := j.arguments()
	if err != nil {
		return nil, err
	}
	output := filepath.Join(j.scratch, "out.spv")
	for minor := int(uint8(j.Version >> 8)); ; {
		cmd := exec.CommandContext(ctx, j.tool, append(targetFlags(minor), append(args, "-o", output)...)...)
		cmd.Dir = j.filesDir()
		cmd.Stdin = strings.NewReader(j.preparedText())
		cmd.WaitDelay = time.Second
		log, err := cmd.CombinedOutput()
		var exit *exec.ExitError
		switch {
		case err == nil:
			return os.ReadFile(output)
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !errors.As(err, &exit):
			return nil, err
		}
		needed := neededMinor(string(log))
		if !j.Raise || needed <= minor {
			return nil, j.failure(string(log), exit)
		}
		minor = needed
	}
}

func (j *job) filesDir() string { return filepath.Join(j.scratch, "files") }

func (j *job) writeFiles() error {
	if err := os.Mkdir(j.filesDir(), 0o700); err != nil {
		return err
	}
	for name, text := range j.Files {
		if !filepath.IsLocal(name) {
			continue // no #include could find it in the scratch folder
		}
		path := filepath.Join(j.filesDir(), name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) arguments() ([]string, error) {
	args := []string{"-V", "-g", "--stdin", "-S", "comp"}
	if j.HLSL {
		entry := j.Entry
		if entry == "" {
			entry = "main"
		}
		if !isIdentifier(entry) {
			return nil, diag.Errorf(diag.Usage, diag.Position{}, "%q cannot be the name of an HLSL function", entry)
		}
		args = append(args, "-D", "-e", entry, "--auto-map-bindings")
	}
	for _, define := range j.Defines {
		name := define[:strings.IndexAny(define+"=", "=(")]
		if !isIdentifier(name) || strings.ContainsAny(define, "\r\n\x00") {
			return nil, diag.Errorf(diag.Usage, diag.Position{}, "-D takes NAME or NAME=VALUE on one line, not %q", define)
		}
		args = append(args, "-D"+define)
	}
	for _, dir := range j.IncludeDirs {
		dir, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		j.dirs = append(j.dirs, dir)
		args = append(args, "-I"+dir)
	}
	return args, nil
}

func isIdentifier(s string) bool {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	return s != "" && strings.Contains(letters, s[:1]) && strings.Trim(s, letters+"0123456789") == ""
}

// targetFlags asks for SPIR-V 1.minor, under the first Vulkan that takes it.
func targetFlags(minor int) []string {
	vulkan := [...]int{0, 1, 1, 1, 2, 2, 3}[min(minor, 6)]
	return []string{"--target-env", fmt.Sprintf("vulkan1.%d", vulkan), "--target-env", fmt.Sprintf("spirv1.%d", minor)}
}

// preparedText enables #include, as glslc does and so as many shaders assume.
// glslang 12 has no flag for a preamble.
func (j *job) preparedText() string {
	if j.HLSL || !strings.Contains(j.Text, "include") {
		return j.Text
	}
	end, number := 0, 1
	for line := range strings.Lines(j.Text) {
		end, number = end+len(line), number+1
		directive, ok := strings.CutPrefix(strings.TrimSpace(line), "#")
		if ok && strings.HasPrefix(strings.TrimSpace(directive), "version") && !strings.Contains(line, "/*") {
			return fmt.Sprintf("%s\n#extension GL_GOOGLE_include_directive : enable\n#line %d\n%s", j.Text[:end], number, j.Text[end:])
		}
	}
	return j.Text
}

// userName returns the user's name for a file that glslang names.
func (j *job) userName(name string) string {
	if name == stdinName {
		return j.File
	}
	for i, dir := range j.dirs {
		if rest, ok := strings.CutPrefix(filepath.FromSlash(name), dir+string(filepath.Separator)); ok {
			return filepath.Join(j.IncludeDirs[i], rest)
		}
	}
	return strings.TrimPrefix(name, "./")
}
