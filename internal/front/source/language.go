package source

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/glslang"
	"github.com/lockstep/lockstep/internal/front/hlsl"
	"github.com/lockstep/lockstep/internal/front/sksl"
	"github.com/lockstep/lockstep/spirv"
)

// Language is a way to write a shader, under the name that AmberScript's SHADER
// command gives it.
type Language string

// The languages.
const (
	Binary   Language = "SPIRV-BIN"
	Hex      Language = "SPIRV-HEX"
	Assembly Language = "SPIRV-ASM"
	GLSL     Language = "GLSL"
	HLSL     Language = "HLSL"
	WGSL     Language = "WGSL"
	SkSL     Language = "SKSL"
)

// Options says how to compile a shader. Each language takes what applies to it.
type Options struct {
	// Entry is the entry point wanted. HLSL needs it if it has several and none is "main".
	Entry string
	// Version is the SPIR-V version to make. If zero, assembly has that of its
	// header or else the one it needs, and source has 1.3 or what it needs above.
	Version spirv.Version
	// Unclamped leaves out the clamping of indices that WGSL asks for, so that
	// the checker sees the index that the source has.
	Unclamped bool

	Defines     []string          // macros, as NAME or NAME=VALUE
	IncludeDirs []string          // searched after the folder of the shader's file
	Files       map[string]string // files to include that are not on disk

	HLSL hlsl.Options
}

// frontEnd is all that the package knows of a language.
type frontEnd struct {
	language   Language
	extensions []string
	marker     string // identifies the language in a file whose name does not
	compile    func(context.Context, Shader, Options) (*spirv.Module, error)
}

// frontEnds lists the languages, for files and for scripts alike.
var frontEnds = []frontEnd{
	{Binary, []string{".spv"}, "", decodeBinary},
	{Hex, nil, "", decodeHex},
	{Assembly, []string{".spvasm"}, "", assemble},
	{GLSL, []string{".comp", ".glsl"}, "#version", compileGLSL},
	{HLSL, []string{".hlsl"}, "[numthreads", compileHLSL},
	{WGSL, []string{".wgsl"}, "@compute", compileWGSL},
	{SkSL, []string{".sksl", ".compute"}, "", compileSkSL},
}

// Known reports whether l is one of the languages.
func (l Language) Known() bool {
	return slices.ContainsFunc(frontEnds, func(f frontEnd) bool { return f.language == l })
}

// languageOf goes by the end of a file's name and, failing that, by its text.
func languageOf(name, text string) (Language, bool) {
	extension := extensionOf(name)
	i := slices.IndexFunc(frontEnds, func(f frontEnd) bool { return slices.Contains(f.extensions, extension) })
	if i < 0 {
		i = slices.IndexFunc(frontEnds, func(f frontEnd) bool { return f.marker != "" && strings.Contains(text, f.marker) })
	}
	if i < 0 {
		return "", false
	}
	return frontEnds[i].language, true
}

func extensionOf(name string) string { return strings.ToLower(filepath.Ext(name)) }

func sourceExtensions() (all []string) {
	for _, f := range frontEnds {
		if f.language != Binary && f.language != Assembly {
			all = append(all, f.extensions...)
		}
	}
	return all
}

// Compile returns the shader's module, not yet validated.
func (s Shader) Compile(ctx context.Context, options Options) (*spirv.Module, error) {
	i := slices.IndexFunc(frontEnds, func(f frontEnd) bool { return f.language == s.Language })
	if i < 0 {
		return nil, diag.Errorf(diag.Unsupported, diag.Position{File: s.File, Line: s.Line}, "shaders in %s are not supported", s.Language)
	}
	m, err := frontEnds[i].compile(ctx, s, options)
	if err != nil {
		return nil, s.place(err)
	}
	m.File = s.File
	return m, nil
}

// place gives the shader's own position to diagnostics that have none.
func (s Shader) place(err error) error {
	return diag.Place(err, s.File, s.Line)
}

func compileSkSL(_ context.Context, s Shader, options Options) (*spirv.Module, error) {
	return sksl.Compile(s.File, s.Placed(), options.Version)
}

func compileGLSL(ctx context.Context, s Shader, options Options) (*spirv.Module, error) {
	return glslang.Compile(ctx, s.forGlslang(options))
}

func compileHLSL(ctx context.Context, s Shader, options Options) (*spirv.Module, error) {
	m, _, err := s.CompileHLSL(ctx, options)
	return m, err
}

// CompileHLSL is Compile for a shader in HLSL, with the bindings that its registers got.
func (s Shader) CompileHLSL(ctx context.Context, options Options) (*spirv.Module, []hlsl.Register, error) {
	m, registers, err := glslang.CompileHLSL(ctx, s.forGlslang(options), options.Entry, options.HLSL)
	if err != nil {
		return nil, nil, s.place(err)
	}
	m.File = s.File
	return m, registers, nil
}

func (s Shader) forGlslang(options Options) glslang.Input {
	return glslang.Input{
		File: s.File, Line: s.Line, Text: s.Text,
		Version:     cmp.Or(options.Version, spirv.Version1_3),
		Raise:       options.Version == 0,
		Defines:     options.Defines,
		IncludeDirs: append([]string{filepath.Dir(s.File)}, options.IncludeDirs...),
		Files:       options.Files,
	}
}
