package lockstep

import (
	"context"
	"errors"

	"github.com/lockstep/lockstep/spirv"
)

// Language is the form of a shader.
type Language uint8

// The languages.
const (
	Detect   Language = iota // by content, then by the file's extension
	Binary                   // SPIR-V, of either byte order
	Assembly                 // SPIR-V assembly
	WGSL
	SkSL
	GLSL // through glslang on PATH
	HLSL // likewise
)

// LoadOptions say how to read a shader. The zero value suits most.
type LoadOptions struct {
	Language Language
	// FirstLine is the line of the named file that the shader starts on, for
	// one that lies inside a script. Zero means 1.
	FirstLine int
	// Case picks a test case of a dEQP log that holds several.
	Case string
	// Entry keeps one entry point of source code; HLSL needs it unless it is "main".
	Entry string
	// Defines ("NAME" or "NAME=VALUE") and IncludeDirs are for GLSL and HLSL.
	Defines, IncludeDirs []string
	// TargetEnv, such as "spv1.4" or "vulkan1.2", fixes the SPIR-V version of
	// source and assembly, which is otherwise worked out.
	TargetEnv string
}

// Shader is a SPIR-V module with the source that it came from. It is safe for
// concurrent use.
type Shader struct{}

// Load reads a shader from a file: a SPIR-V binary, SPIR-V assembly, a dEQP
// log, or WGSL, SkSL, GLSL or HLSL source.
func Load(ctx context.Context, path string, options LoadOptions) (*Shader, error) {
	return nil, errors.ErrUnsupported
}

// Parse is Load for content in memory. The name appears in diagnostics.
func Parse(ctx context.Context, name string, content []byte, options LoadOptions) (*Shader, error) {
	return nil, errors.ErrUnsupported
}

// NewShader wraps a module, which must not change afterwards. Text, which may
// be empty, is the content of the module's File, for excerpts in diagnostics.
func NewShader(module *spirv.Module, text string) (*Shader, error) {
	return nil, errors.ErrUnsupported
}

// EntryPoints returns the names of the compute entry points.
func (s *Shader) EntryPoints() []string { return nil }

// Reflect describes an entry point, which may be "" if there is only one.
func (s *Shader) Reflect(entry string, spec Specialization) (*Interface, error) {
	return nil, errors.ErrUnsupported
}
