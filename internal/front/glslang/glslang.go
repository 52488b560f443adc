// Package glslang compiles GLSL and HLSL compute shaders by running Khronos's
// glslang, version 12 or later.
//
// The shader goes to glslang's standard input and each user's string is joined
// to its flag, so that no name can be taken for an option. glslang runs in a
// scratch folder, so that the working directory is not searched for includes.
package glslang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

// Input is a shader and the way to compile it.
type Input struct {
	File string // the user's name for the file that holds Text
	Line int    // of File, where Text begins
	Text string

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

// Compile returns the module of a GLSL shader. Its line information, like that
// of any error, names the user's files and counts their lines.
func Compile(ctx context.Context, in Input) (*spirv.Module, error) {
	j, err := newJob(in)
	if err != nil {
		return nil, err
	}
	defer j.close()
	x, err := j.translate(ctx, enableIncludes(in.Text))
	if err != nil {
		return nil, err
	}
	j.relocate(x.Module)
	return x.Module, nil
}

// Find returns the path of glslang, or an error that says how to install it.
func Find() (string, error) {
	for _, name := range []string{"glslang", "glslangValidator"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", diag.Errorf(diag.Usage, diag.Position{}, "GLSL and HLSL need glslang or glslangValidator on PATH").
		WithHelp("install it with `apt install glslang-tools` or `brew install glslang`, or from the Vulkan SDK")
}

// job is one compilation.
type job struct {
	Input
	tool    string
	scratch string
	args    []string // of every run
	dirs    []string // IncludeDirs, made absolute
}

func newJob(in Input) (_ *job, err error) {
	in.Line = max(in.Line, 1)
	j := &job{Input: in}
	if j.tool, err = Find(); err != nil {
		return nil, err
	}
	if j.args, err = j.arguments(); err != nil {
		return nil, err
	}
	if j.scratch, err = os.MkdirTemp("", "lockstep-glslang-"); err != nil {
		return nil, scratchError(err)
	}
	if err := j.writeFiles(); err != nil {
		j.close()
		return nil, scratchError(err)
	}
	return j, nil
}

func (j *job) close() { os.RemoveAll(j.scratch) }

// invoke runs glslang on text, and returns all that it printed. exit is nil if it succeeded.
func (j *job) invoke(ctx context.Context, text string, args ...string) (log string, exit *exec.ExitError, err error) {
	cmd := exec.CommandContext(ctx, j.tool, slices.Concat(j.args, args)...)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = j.filesDir(), strings.NewReader(text), time.Second
	output, err := cmd.CombinedOutput()
	switch log = string(output); {
	case err == nil:
		return log, nil, nil
	case ctx.Err() != nil:
		return log, nil, interrupted(ctx, log)
	case errors.As(err, &exit):
		return log, exit, nil
	}
	return log, nil, err
}

// translate returns the module of text, with glslang's own file names and lines.
func (j *job) translate(ctx context.Context, text string, args ...string) (*spirv.Index, error) {
	output := filepath.Join(j.scratch, "out.spv")
	for minor := int(uint8(j.Version >> 8)); ; {
		log, exit, err := j.invoke(ctx, text, slices.Concat([]string{"-V", "-g", "-o", output}, targetFlags(minor), args)...)
		switch needed := neededMinor(log); {
		case err != nil:
			return nil, err
		case exit == nil:
			return j.readOutput(output, log)
		case !j.Raise || needed <= minor:
			return nil, j.failure(log, exit)
		default:
			minor = needed
		}
	}
}

// readOutput distrusts glslang, which reports success though it has left
// something out or could not write its file.
func (j *job) readOutput(path, log string) (*spirv.Index, error) {
	if _, rest, ok := strings.Cut(log, "Missing functionality: "); ok {
		what, _, _ := strings.Cut(rest, "\n")
		return nil, diag.Errorf(diag.Unsupported, j.start(), "glslang cannot translate all of this shader: %s", strings.TrimSpace(what))
	}
	data, err := os.ReadFile(path)
	var m *spirv.Module
	if err == nil {
		m, err = spirv.Decode(data)
	}
	if err == nil && (len(m.Instructions) == 0 || m.Instructions[len(m.Instructions)-1].Op != spirv.OpFunctionEnd) {
		err = io.ErrUnexpectedEOF
	}
	var x *spirv.Index
	if err == nil {
		x, err = spirv.NewIndex(m)
	}
	if err != nil {
		return nil, cmp.Or(j.checkRoom(), fmt.Errorf("the output of %s: %w", j.tool, err))
	}
	return x, nil
}

// checkRoom returns an error if the scratch folder takes no more.
func (j *job) checkRoom() error {
	return scratchError(os.WriteFile(filepath.Join(j.scratch, "room"), make([]byte, 1<<20), 0o600))
}

// scratchError blames the temporary folder for err, unless that is nil.
func scratchError(err error) error {
	if err == nil {
		return nil
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return diag.Errorf(diag.Usage, diag.Position{}, "cannot write to the temporary folder %s, which glslang needs: %v", os.TempDir(), err).
		WithHelp("make room there, or name another with TMPDIR (TMP on Windows)")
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

// arguments returns those of every run.
func (j *job) arguments() ([]string, error) {
	args := []string{"--stdin", "-S", "comp"}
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

// versionDirective matches a shader up to the end of its #version line, which a comment may prolong.
var versionDirective = sync.OnceValue(func() *regexp.Regexp {
	const block = `/\*(?:[^*]|\*+[^*/])*\*+/`
	return regexp.MustCompile(`\A(?:\s|//.*\n|` + block + `)*#(?:[ \t]|` + block + `)*version(?://.*|` + block + `|.)*`)
})

// enableIncludes allows #include in GLSL, as glslc does and so as many shaders
// assume. glslang 12 has no flag for a preamble.
func enableIncludes(text string) string {
	if !strings.Contains(text, "include") {
		return text
	}
	head := versionDirective().FindString(text)
	if head == "" {
		return text
	}
	return fmt.Sprintf("%s\n#extension GL_GOOGLE_include_directive : enable\n#line %d%s\n", head, strings.Count(head, "\n")+2, text[len(head):])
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
