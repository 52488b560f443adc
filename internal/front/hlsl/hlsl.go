// Package hlsl makes glslang's translation of HLSL mean what the language says.
//
// glslang parses HLSL into GLSL's operations, and keeps GLSL's meaning for
// many of them. Each difference is mended on the side where it can still be seen:
//
//	preprocessed text ─ Parse, Rewritten ─ glslang -Od ─ Mend ─ Bind → SPIR-V
//
// The text is changed where glslang would lose something for good, such as by
// folding constants, and the module where types decide. The reference is
// DXC's translation of HLSL 2018.
package hlsl

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

// Options are those of DXC's that change a module.
type Options struct {
	Shifts []Shift
	// Enable16BitTypes gives half and the min16 types 16 bits, not 32.
	Enable16BitTypes bool
	// DXLayout packs structured buffers tightly, as Direct3D does.
	DXLayout bool
}

// Check refuses shifts that mean nothing.
func (o Options) Check() error {
	for _, shift := range o.Shifts {
		if strings.IndexByte("btsu", shift.Class) < 0 || shift.By > maxShift {
			return diag.Errorf(diag.Usage, diag.Position{}, "a shift is for the registers b, t, s or u, and by at most %d; not for %q by %d", maxShift, shift.Class, shift.By)
		}
	}
	return nil
}

// Source is a preprocessed shader, and the little that must be known of its
// declarations. Names are not scoped, so the sets of them may hold too many.
type Source struct {
	options Options
	tokens  tokens

	entries   []string        // the functions with [numthreads]
	functions map[string]bool // all that it declares, which hide intrinsics
	registers []Register      // in order of declaration, without bindings

	bound       map[string]bool // resources with [[vk::binding]]
	placed      map[string]bool // blocks and structs that give their members offsets
	byteBuffers map[string]bool
	integers    map[string]bool // variables, members and buffers of integer types
	exempt      map[string]bool // the same, of the types that isExempt names
	typedefs    map[string]bool // of integer types
	floats      map[string]bool // constants of float types
	matrices    map[string]bool // constants of matrix types
}

// Parse reads the output of glslang's preprocessor. It accepts any text, and
// leaves errors to glslang.
func Parse(text string, options Options) *Source {
	s := &Source{
		options: options, tokens: tokenize(text),
		functions: map[string]bool{}, bound: map[string]bool{}, placed: map[string]bool{}, byteBuffers: map[string]bool{},
		integers: map[string]bool{}, exempt: map[string]bool{}, typedefs: map[string]bool{}, floats: map[string]bool{}, matrices: map[string]bool{},
	}
	s.findDeclarations()
	return s
}

// Entry returns the function to compile: the wanted one, or else the only
// entry point, or else main.
func (s *Source) Entry(wanted string) (string, error) {
	switch {
	case wanted == "" && len(s.entries) == 1:
		return s.entries[0], nil
	case wanted == "" && len(s.entries) > 1 && !slices.Contains(s.entries, "main"):
		return "", diag.Errorf(diag.Usage, diag.Position{}, "the shader has several entry points: %s", strings.Join(s.entries, ", ")).
			WithHelp("pick one, as with --entry %s", s.entries[0])
	case wanted == "" && s.functions["main"]:
		return "main", nil
	case wanted == "":
		return "", diag.Errorf(diag.Invalid, diag.Position{}, "the shader has no entry point").WithHelp("no function is marked [numthreads]")
	case s.functions[wanted]:
		return wanted, nil
	}
	// glslang would only warn, and make an entry point that does nothing.
	err := diag.Errorf(diag.Usage, diag.Position{}, "the shader has no function %q", wanted)
	if len(s.entries) > 0 {
		err = err.WithHelp("its entry points are %s", strings.Join(s.entries, ", "))
	}
	return "", err
}

// EntryOf returns the name of the entry point that a module was compiled for.
func EntryOf(m *spirv.Module) string {
	at := slices.IndexFunc(m.Instructions, func(inst spirv.Instruction) bool { return inst.Op == spirv.OpEntryPoint })
	name, _ := m.Instructions[at].StringAt(2)
	return name
}
