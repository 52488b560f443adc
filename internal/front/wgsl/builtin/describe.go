package builtin

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/types"
)

// Candidates describes the overloads for a call that matched none, those with
// the most matching arguments first. Of a texture function it gives the
// overloads for the texture that was passed, or else for each kind that has any.
func (f *Function) Candidates(args []*types.Type) []string {
	all := slices.Clone(f.candidates(args))
	if len(all) == 0 {
		all = f.everyTextureOverload()
	}
	slices.SortStableFunc(all, func(a, b signature) int { return b.likeness(args) - a.likeness(args) })
	var lines []string
	name := f.Name
	if f.Op <= op.LogicalOr {
		name = "operator " + name[strings.LastIndexByte(name, ' ')+1:] + " "
	}
	for _, s := range all {
		line := name + s.String()
		if !strings.Contains(line, "genN<") {
			lines = append(lines, line)
			continue
		}
		lines = append(lines, withoutGeneral(line), strings.ReplaceAll(line, "genN<", "vecN<"))
	}
	return lines
}

func (f *Function) everyTextureOverload() []signature {
	var set types.Set
	var all []signature
	for _, image := range Textures {
		access := types.Access(0)
		if image.Format != "" {
			access = types.ReadWrite
		}
		all = append(all, f.candidates([]*types.Type{set.Texture(image, types.Float, access)})...)
	}
	return all
}

// anyFormat stands for the format of a storage texture in Textures.
const anyFormat = "F"

// Textures lists the kinds of texture that WGSL has.
var Textures = [...]types.Image{
	{Dim: types.Dim2D}, {Dim: types.Dim2D, Arrayed: true}, {Dim: types.Dim1D}, {Dim: types.Dim3D},
	{Dim: types.DimCube}, {Dim: types.DimCube, Arrayed: true},
	{Dim: types.Dim2D, Multisampled: true}, {Dim: types.Dim2D, External: true},
	{Dim: types.Dim2D, Depth: true}, {Dim: types.Dim2D, Depth: true, Arrayed: true},
	{Dim: types.DimCube, Depth: true}, {Dim: types.DimCube, Depth: true, Arrayed: true},
	{Dim: types.Dim2D, Depth: true, Multisampled: true},
	{Dim: types.Dim2D, Format: anyFormat}, {Dim: types.Dim2D, Format: anyFormat, Arrayed: true},
	{Dim: types.Dim1D, Format: anyFormat}, {Dim: types.Dim3D, Format: anyFormat},
}

func (s *signature) likeness(args []*types.Type) int {
	var b binding
	score := -max(len(args)-len(s.params), len(s.params)-len(args))
	for i := range min(len(args), len(s.params)) {
		if b.bind(&s.params[i].pattern, args[i]) {
			score++
		}
	}
	return score
}

// withoutGeneral rewrites each genN<T> as T.
func withoutGeneral(line string) string {
	for {
		before, rest, found := strings.Cut(line, "genN<")
		if !found {
			return line
		}
		line = before + strings.Replace(rest, ">", "", 1)
	}
}

// spelledOut gives the patterns whose names would not be clear in a message.
var spelledOut = [...][2]string{
	{"ptr<array>", "ptr<AS, array<E>, AM>"},
	{"ptr<buffer>", "ptr<AS, buffer, AM>"},
	{"ptr<atomic<T>>", "ptr<AS, atomic<T>, read_write>"},
	{"ptr<workgroup>", "ptr<workgroup, S>"},
	{"pointee", "S, where S is constructible or atomic"},
}

func (p *pattern) String() string {
	for _, pair := range spelledOut {
		if p.text == pair[0] {
			return pair[1]
		}
	}
	if p.variable != 0 && p.variable != 'T' {
		return "i32 or u32"
	}
	return p.text
}

func (s *signature) String() string {
	var params, scalars []string
	generic := false
	for _, p := range s.params {
		params = append(params, p.name+": "+p.pattern.String())
		generic = generic || p.variable == 'T'
	}
	text := "(" + strings.Join(params, ", ") + ")"
	if s.result.text != "" {
		text += " -> " + s.result.String()
	}
	if !generic {
		return text
	}
	for _, t := range preference {
		if s.scalars.has(t) && (!t.IsAbstract() || s.scalars&^abstracts == 0) {
			scalars = append(scalars, t.String())
		}
	}
	if last := len(scalars) - 1; last > 0 {
		scalars = []string{strings.Join(scalars[:last], ", "), scalars[last]}
	}
	return text + ", where T is " + strings.Join(scalars, " or ")
}
