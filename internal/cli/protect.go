package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/front/source"
	"github.com/lockstep/lockstep/spirv"
)

// fileKind is what an existing file holds, as far as replacing it goes.
type fileKind string

const (
	otherFile  fileKind = ""
	sourceFile fileKind = "shader"
	scriptFile fileKind = "script"
	moduleFile fileKind = "SPIR-V module"
)

var kindsByExtension = map[fileKind][]string{
	sourceFile: {
		".wgsl", ".sksl", ".compute", ".comp", ".glsl", ".vert", ".frag", ".hlsl", ".slang",
		".h", ".inc", ".glsli", ".glslh", ".hlsli", ".fxh", ".ush", ".cginc", // which shaders include
	},
	scriptFile: {".amber", ".vkscript", ".shader_test"},
	moduleFile: {".spv", ".spvasm"},
}

// The words must begin a line, since they also occur inside reports, which may be replaced.
var (
	sourceLine   = regexp.MustCompile(`(?m)^\s*(#\s*(version|include|define|ifndef|pragma)\s|\[numthreads|@compute)`)
	assemblyLine = regexp.MustCompile(`(?m)^\s*OpCapability\s`)
)

// kindOf goes by the name and the start of a regular file.
func kindOf(path string) fileKind {
	target, _ := filepath.EvalSymlinks(path) // without it, the name as given decides
	for _, kind := range []fileKind{sourceFile, scriptFile, moduleFile} {
		for _, name := range []string{path, target} {
			if slices.Contains(kindsByExtension[kind], strings.ToLower(filepath.Ext(name))) {
				return kind
			}
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return otherFile
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 16<<10)) // what could be read decides
	text := textfile.Decode(head)
	switch dialect, _ := source.Script(text); {
	case spirv.IsBinary(head) || assemblyLine.MatchString(text):
		return moduleFile
	case dialect != source.NotScript:
		return scriptFile
	case sourceLine.MatchString(text):
		return sourceFile
	}
	return otherFile
}

// checkOutputs refuses, before any work is done, outputs that cannot be written,
// that are one file, or that would replace a shader, script or module. That need
// not be among the inputs: "--junit *.amber" takes the first script for the report.
// An empty path is an output that was not asked for.
func checkOutputs(inputs []string, outputs ...string) error {
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(path string) bool { return path == "" })
	for i, path := range outputs {
		if err := checkOutput(inputs, path, false); err != nil {
			return err
		}
		if j := slices.IndexFunc(outputs[:i], func(other string) bool { return sameOutput(path, other) }); j >= 0 {
			return diag.Errorf(diag.Usage, diag.Position{}, "two outputs are one file: %s and %s", outputs[j], path)
		}
	}
	return nil
}

// checkModuleOutput is checkOutputs for a module, which may replace another, or its own input.
func checkModuleOutput(input, output string) error {
	return checkOutput([]string{input}, output, true)
}

func checkOutput(inputs []string, path string, isModule bool) error {
	info, err := os.Stat(path)
	switch {
	case path == "-":
		return nil
	case err != nil:
		return checkFolder(path)
	case info.IsDir():
		return writeError(path, errors.New("it is a folder"))
	case !info.Mode().IsRegular() || info.Size() == 0:
		return nil
	}
	refusal := func(what any) error {
		return diag.Errorf(diag.Usage, diag.Position{File: path}, "an output would replace this %s", what).
			WithHelp("give the output another name, or remove the file first")
	}
	switch kind := kindOf(path); {
	case kind == moduleFile && isModule:
	case kind != otherFile:
		return refusal(kind)
	case slices.ContainsFunc(inputs, func(input string) bool { return input != "-" && sameFile(input, path) }):
		return refusal("input")
	}
	return nil
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // SameFile is false of nil
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// sameOutput also knows two spellings of a file that is yet to be made. A device,
// such as /dev/null, may take any number of outputs.
func sameOutput(a, b string) bool {
	if a == "-" || b == "-" {
		return a == b
	}
	if info, err := os.Stat(a); err == nil {
		return info.Mode().IsRegular() && sameFile(a, b)
	}
	// Split does not clean, which would take "link/.." for ".".
	folderA, nameA := filepath.Split(destination(a))
	folderB, nameB := filepath.Split(destination(b))
	return nameA == nameB && sameFile(folderA+".", folderB+".")
}
