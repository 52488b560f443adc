package lockstep

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/front/source"
	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/spv/features"
	"github.com/lockstep/lockstep/internal/spv/reflect"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/spirv"
)

// Language is the form of a shader.
type Language string

// The languages.
const (
	Detect   Language = ""          // by content, then by the file's extension
	Binary   Language = "SPIRV-BIN" // SPIR-V, of either byte order
	Assembly Language = "SPIRV-ASM" // SPIR-V assembly
	WGSL     Language = "WGSL"
	SkSL     Language = "SKSL"
	GLSL     Language = "GLSL" // through glslang on PATH
	HLSL     Language = "HLSL" // likewise
)

// LoadOptions say how to read a shader. The zero value suits most.
type LoadOptions struct {
	Language Language
	// Case picks a test case of a dEQP log that holds several.
	Case string
	// Entry keeps one entry point of source code; HLSL needs it if it has several and none is "main".
	Entry string
	// Defines ("NAME" or "NAME=VALUE") and IncludeDirs are for GLSL and HLSL.
	Defines, IncludeDirs []string
	// Version is the SPIR-V version to make of source and assembly. If zero,
	// it is worked out.
	Version spirv.Version
	HLSL    HLSLOptions
}

// Shader is a valid SPIR-V module, with the source that it came from. It is
// safe for concurrent use.
type Shader struct {
	module *spirv.Module
	index  func() *spirv.Index
	text   string // of the module's file, for excerpts
	// loadTime is the part of compiling that all programs share: decoding and validating.
	loadTime  time.Duration
	wgsl      *wgslSource // nil for other languages
	registers []Register  // of HLSL
}

// Load reads a shader from a file: a SPIR-V binary or its words in hexadecimal,
// SPIR-V assembly, a dEQP log, or WGSL, SkSL, GLSL or HLSL source.
func Load(ctx context.Context, path string, options LoadOptions) (*Shader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(ctx, path, f, options)
}

// Parse is Load for content in memory. The name appears in diagnostics.
func Parse(ctx context.Context, name string, content []byte, options LoadOptions) (*Shader, error) {
	return Read(ctx, name, bytes.NewReader(content), options)
}

// Read is Load for a stream. The name appears in diagnostics.
func Read(ctx context.Context, name string, r io.Reader, options LoadOptions) (_ *Shader, err error) {
	defer export(&err)
	defer diag.Recover(&err)
	text, err := readSource(name, r, options)
	if err != nil {
		return nil, err
	}
	if text.Language == source.WGSL {
		return compileWGSL(text, wgsl.Options{Entry: options.Entry, Version: options.Version})
	}
	how := source.Options{Entry: options.Entry, Version: options.Version, Defines: options.Defines, IncludeDirs: options.IncludeDirs}
	if text.Language == source.HLSL {
		return compileHLSL(ctx, text, how, options.HLSL)
	}
	return translate(ctx, text, how)
}

func readSource(name string, r io.Reader, options LoadOptions) (source.Shader, error) {
	if options.Language == Detect {
		return source.Read(name, r, options.Case)
	}
	content, err := textfile.ReadAll(name, r)
	if options.Language == Binary {
		return source.Shader{Language: source.Binary, File: name, Text: string(content)}, err
	}
	return source.Shader{Language: source.Language(options.Language), File: name, Text: textfile.Decode(content)}, err
}

func translate(ctx context.Context, text source.Shader, how source.Options) (*Shader, error) {
	start := time.Now()
	module, err := text.Compile(ctx, how)
	if err != nil {
		return nil, err
	}
	if text.Language == source.Binary || text.Language == source.Hex {
		return newShader(module, "", start)
	}
	return newShader(module, text.Placed(), time.Now())
}

// NewShader validates a module, which must not change afterwards. Text, which
// may be empty, is the content of the module's File, for excerpts in diagnostics.
func NewShader(module *spirv.Module, text string) (_ *Shader, err error) {
	defer export(&err)
	defer diag.Recover(&err)
	return newShader(module, text, time.Now())
}

func newShader(module *spirv.Module, text string, start time.Time) (*Shader, error) {
	index, err := validate.ForExecution(module)
	if err != nil {
		return nil, err
	}
	return &Shader{
		module: module, index: func() *spirv.Index { return index },
		text: text, loadTime: time.Since(start),
	}, nil
}

// Module returns the shader's SPIR-V, which the caller must not modify.
func (s *Shader) Module() *spirv.Module { return s.module }

// EntryPoints returns the names of the compute entry points.
func (s *Shader) EntryPoints() []string {
	var names []string
	for _, entry := range s.index().EntryPoints {
		if entry.Model == spirv.ExecutionModelGLCompute {
			names = append(names, entry.Name)
		}
	}
	return names
}

// Constants returns the specialisation constants, by ID.
func (s *Shader) Constants() []Constant {
	// Only a final WGSL module has one for an override that others decide.
	if final, err := s.final(Options{Robust: true}); err == nil {
		s = final
	}
	return describeConstants(s.index())
}

// WithDefaults returns a shader whose specialisation constants have the given
// values unless a pipeline gives others.
func (s *Shader) WithDefaults(values Specialization) (_ *Shader, err error) {
	defer export(&err)
	defer diag.Recover(&err)
	if s.wgsl != nil {
		options := s.wgsl.options
		options.Overrides = s.wgsl.overrides(values)
		return compileWGSL(s.wgsl.text, options)
	}
	b := spirv.Rewrite(s.index())
	for i := range s.module.Instructions {
		constant := s.module.Instructions[i].Result
		if id, ok := s.index().Decoration(constant, spirv.DecorationSpecId); ok {
			if bits, given := values[id]; given {
				b.SetDefault(constant, bits)
			}
		}
	}
	return newShader(b.Module(), s.text, time.Now())
}

// Features returns what a Vulkan device needs to run the shader, under Vulkan's
// names: features such as "shaderInt64", and subgroup operations.
func (s *Shader) Features() []string {
	return slices.Sorted(slices.Values(append(features.Names(s.index()), validate.LayoutFeatures(s.module)...)))
}

// Reflect describes an entry point, which may be "" if there is only one.
func (s *Shader) Reflect(entry string, spec Specialization) (_ *Interface, err error) {
	defer export(&err)
	defer diag.Recover(&err)
	if s, err = s.final(Options{Entry: entry, Specialization: spec, Robust: true}); err != nil {
		return nil, err
	}
	e, err := s.withAllResources().specialize(entry, spec)
	return e.needs, err
}

// entryPoint is one entry point under one specialisation.
type entryPoint struct {
	function  spirv.ID
	module    *lower.Module
	reflected *reflect.Interface
	needs     *Interface // reflected, in the public types
}

func (s *Shader) specialize(name string, spec Specialization) (e entryPoint, err error) {
	entry, err := s.findEntry(name)
	if err != nil {
		return e, err
	}
	module, err := lower.Specialize(s.index(), spec)
	if err != nil {
		return e, err
	}
	reflected, err := reflect.Reflect(s.index(), module.Types, entry)
	if err != nil {
		return e, err
	}
	if err := reflect.CheckKinds(s.index(), module.Types, reflected); err != nil {
		return e, err
	}
	needs := describeInterface(reflected, module.Types)
	needs.Entry, needs.Constants = entry.Name, describeConstants(s.index())
	if needs.WorkgroupSize, err = module.WorkgroupSize(entry.Function); err != nil {
		return e, err
	}
	return entryPoint{entry.Function, module, reflected, needs}, nil
}

func (s *Shader) findEntry(name string) (*spirv.EntryPoint, error) {
	names, at := s.EntryPoints(), diag.Position{File: s.module.File}
	switch {
	case len(names) == 0:
		return nil, diag.Errorf(diag.Unsupported, at, "the module has no compute entry point, and only those can run")
	case name == "" && len(names) == 1:
		name = names[0]
	case name == "":
		return nil, diag.Errorf(diag.Usage, at, "the module has several compute entry points: %s", strings.Join(names, ", ")).
			WithHelp("pick one, as with --entry %s", names[0])
	}
	i := slices.IndexFunc(s.index().EntryPoints, func(e spirv.EntryPoint) bool {
		return e.Model == spirv.ExecutionModelGLCompute && e.Name == name
	})
	if i < 0 {
		return nil, diag.Errorf(diag.Usage, at, "the module has no compute entry point %q", name).WithHelp("it has %s", strings.Join(names, ", "))
	}
	return &s.index().EntryPoints[i], nil
}
