package main

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// registry is everything that Khronos publishes and the tables hold.
type registry struct {
	core       grammar
	sets       []extSet
	generators []generator
}

type grammar struct {
	Instructions []instruction
	Kinds        []operandKind `json:"operand_kinds"`
}

type requirements struct {
	Version, LastVersion     string
	Capabilities, Extensions []string
}

type instruction struct {
	Name     string `json:"opname"`
	Opcode   uint32
	Class    string
	Aliases  []string
	Operands []operand
	requirements
}

type operand struct{ Kind, Quantifier, Name string }

type operandKind struct {
	Category, Kind string
	Enumerants     []enumerant
}

type enumerant struct {
	Name       string `json:"enumerant"`
	Value      number
	Aliases    []string
	Parameters []operand
	requirements
}

// number is a JSON number, or the hexadecimal string that masks use.
type number uint32

func (n *number) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseUint(strings.Trim(string(text), `"`), 0, 32)
	*n = number(v)
	return err
}

type generator struct {
	ID     int    `xml:"value,attr"`
	Vendor string `xml:"vendor,attr"`
	Tool   string `xml:"tool,attr"`
}

// extSet is an extended instruction set. An import name that ends in a dot is
// followed by a revision. Sets with a goType get constants, named with prefix.
type extSet struct {
	ident, importName, file string
	goType, prefix          string
	grammar
}

var extSets = []extSet{
	{ident: "GLSL", importName: "GLSL.std.450", file: "glsl.std.450", goType: "GLSLOp", prefix: "GLSL"},
	{ident: "ShaderDebugInfo", importName: "NonSemantic.Shader.DebugInfo.", file: "nonsemantic.shader.debuginfo", goType: "DebugOp"},
	{ident: "DebugPrintf", importName: "NonSemantic.DebugPrintf", file: "nonsemantic.debugprintf"},
	{ident: "DebugBreak", importName: "NonSemantic.DebugBreak", file: "nonsemantic.debugbreak"},
	{ident: "ClspvReflection", importName: "NonSemantic.ClspvReflection.", file: "nonsemantic.clspvreflection"},
	{ident: "VkspReflection", importName: "NonSemantic.VkspReflection.", file: "nonsemantic.vkspreflection"},
	{ident: "OpenCL", importName: "OpenCL.std", file: "opencl.std.100"},
	{ident: "OpenCLDebugInfo", importName: "OpenCL.DebugInfo.100", file: "opencl.debuginfo.100"},
	{ident: "DebugInfo", importName: "DebugInfo", file: "debuginfo"},
	{ident: "AMDGCNShader", importName: "SPV_AMD_gcn_shader", file: "spv-amd-gcn-shader"},
	{ident: "AMDShaderBallot", importName: "SPV_AMD_shader_ballot", file: "spv-amd-shader-ballot"},
	{ident: "AMDExplicitVertexParameter", importName: "SPV_AMD_shader_explicit_vertex_parameter", file: "spv-amd-shader-explicit-vertex-parameter"},
	{ident: "AMDTrinaryMinMax", importName: "SPV_AMD_shader_trinary_minmax", file: "spv-amd-shader-trinary-minmax", goType: "TrinaryOp", prefix: "Trinary"},
	{ident: "TOSA", importName: "TOSA.001000.1", file: "tosa.001000.1"},
	{ident: "ArmMotionEngine", importName: "Arm.MotionEngine.100", file: "arm.motion-engine.100"},
}

func load(dir string) (*registry, error) {
	r := &registry{sets: slices.Clone(extSets)}
	if err := r.core.read(filepath.Join(dir, "spirv.core.grammar.json")); err != nil {
		return nil, err
	}
	for i := range r.sets {
		set := &r.sets[i]
		if err := set.read(filepath.Join(dir, "extinst."+set.file+".grammar.json")); err != nil {
			return nil, err
		}
		set.qualifyKinds()
	}
	text, err := os.ReadFile(filepath.Join(dir, "..", "spir-v.xml"))
	if err != nil {
		return nil, err
	}
	var vendors struct {
		IDs []generator `xml:"ids>id"`
	}
	err = xml.Unmarshal(text, &vendors)
	r.generators = vendors.IDs
	return r, err
}

func (g *grammar) read(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, g); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	slices.SortStableFunc(g.Instructions, func(a, b instruction) int { return cmp.Compare(a.Opcode, b.Opcode) })
	for _, k := range g.Kinds {
		slices.SortStableFunc(k.Enumerants, func(a, b enumerant) int { return cmp.Compare(a.Value, b.Value) })
	}
	return nil
}

// qualifyKinds renames the set's own operand kinds, since several sets define
// the same name differently, and drops those that no operand has.
func (s *extSet) qualifyKinds() {
	var used []operandKind
	for _, k := range s.Kinds {
		local, found := k.Kind, false
		k.Kind = s.ident + local
		for _, inst := range s.Instructions {
			for i := range inst.Operands {
				if inst.Operands[i].Kind == local {
					inst.Operands[i].Kind, found = k.Kind, true
				}
			}
		}
		if found {
			used = append(used, k)
		}
	}
	s.Kinds = used
}

// kinds returns the operand kinds of the core and of every set.
func (r *registry) kinds() []operandKind {
	kinds := slices.Clone(r.core.Kinds)
	for _, set := range r.sets {
		kinds = append(kinds, set.Kinds...)
	}
	return kinds
}

// classes returns the instruction classes in order of first use.
func (r *registry) classes() []string {
	var classes []string
	for _, inst := range r.core.Instructions {
		if c := className(inst.Class); !slices.Contains(classes, c) {
			classes = append(classes, c)
		}
	}
	return classes
}

func className(tag string) string {
	return "Class" + strings.NewReplacer("@exclude", "Other", "_and_", "And", "-", "", "_", "").Replace(tag)
}

// kindName returns the Go constant for an operand kind.
func kindName(kind string) string { return "Kind" + strings.ReplaceAll(kind, "Id", "ID") }
