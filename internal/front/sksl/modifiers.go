package sksl

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/types"
)

type qualifiers uint16

const (
	qualifierConst qualifiers = 1 << iota
	qualifierIn
	qualifierOut
	qualifierUniform
	qualifierBuffer
	qualifierWorkgroup
	qualifierReadOnly
	qualifierWriteOnly
	qualifierInline
	qualifierNoInline
)

var qualifierNames = [...]string{"const", "in", "out", "uniform", "buffer", "workgroup", "readonly", "writeonly", "inline", "noinline"}

func qualifierNamed(text string) qualifiers {
	if text == "inout" {
		return qualifierIn | qualifierOut
	}
	if i := slices.Index(qualifierNames[:], text); i >= 0 {
		return 1 << i
	}
	return 0
}

func isPrecision(text string) bool { return text == "highp" || text == "mediump" || text == "lowp" }

// modifiers is what comes before the type in a declaration.
type modifiers struct {
	report.Span
	qualifiers qualifiers
	// layout holds the layout qualifiers by name. Those without a number have zero.
	layout map[string]setting
}

type setting struct {
	report.Span
	n uint32
}

var localSizes = [3]string{"local_size_x", "local_size_y", "local_size_z"}

// pixelFormats gives SkSL's name for each format of storage texture.
var pixelFormats = [...]struct {
	name   string
	format types.Format
}{{"rgba8", "rgba8unorm"}, {"rgba32f", "rgba32float"}, {"r32f", "r32float"}}

// Of the layout qualifiers without a number, the last four pick a back end of
// Skia's, and change nothing here.
var (
	numberedLayouts = append([]string{"set", "binding", "offset", "location", "index", "texture", "sampler"}, localSizes[:]...)
	plainLayouts    = []string{"rgba8", "rgba32f", "r32f", "std140", "std430", "push_constant", "vulkan", "metal", "webgpu", "direct3d"}
)

func (c *compiler) modifiers() modifiers {
	m := modifiers{Span: c.peek().Span}
	for {
		switch q := qualifierNamed(c.current()); {
		case c.accept("layout"):
			c.expect("(")
			c.list(func() { c.layoutQualifier(&m) })
		case isPrecision(c.current()):
			c.Errorf(c.take().Span, "only runtime effects have precision qualifiers").Hint("use the types half, short and ushort")
		case q&m.qualifiers != 0:
			c.Failf(c.peek().Span, "'%s' appears more than once", c.current())
		case q != 0:
			m.qualifiers |= q
			c.take()
		default:
			return m
		}
		m.Span = c.since(m.Span)
	}
}

func (c *compiler) layoutQualifier(m *modifiers) {
	s := setting{Span: c.name().Span}
	name := c.Slice(s.Span)
	switch {
	case slices.Contains(numberedLayouts, name):
		c.expect("=")
		v := c.conditional()
		n := c.constantInt(v, "'"+name+"'")
		if n < 0 || n > math.MaxInt32 {
			c.Failf(v.span(), "'%s' cannot be %d", name, n)
		}
		s.n = uint32(n)
	case !slices.Contains(plainLayouts, name):
		c.Errorf(s.Span, "unknown layout qualifier '%s'", name).Suggest(name, slices.Concat(numberedLayouts, plainLayouts)).Abandon()
	}
	if _, repeated := m.layout[name]; repeated {
		c.Failf(s.Span, "'%s' was specified more than once", name)
	}
	if m.layout == nil {
		m.layout = map[string]setting{}
	}
	m.layout[name] = s
}

func (m modifiers) has(layout string) bool {
	_, ok := m.layout[layout]
	return ok
}

// permit fails unless the qualifiers are among those allowed on what.
func (c *compiler) permit(m modifiers, allowed qualifiers, what string) {
	if extra := m.qualifiers &^ allowed; extra != 0 {
		c.Failf(m.Span, "'%s' is not permitted on %s", qualifierNames[bits.TrailingZeros16(uint16(extra))], what)
	}
	for _, name := range localSizes {
		if m.has(name) {
			c.Failf(m.layout[name].Span, "'%s' belongs in a declaration of its own: layout(%[1]s = N) in;", name)
		}
	}
}

func (c *compiler) access(m modifiers) types.Access {
	switch m.qualifiers & (qualifierReadOnly | qualifierWriteOnly) {
	case qualifierReadOnly:
		return types.Read
	case qualifierWriteOnly:
		return types.Write
	case qualifierReadOnly | qualifierWriteOnly:
		c.Failf(m.Span, "'readonly' and 'writeonly' cannot be combined")
	}
	return types.ReadWrite
}

// qualified applies a format and an access to a texture. One without a format
// is a sampled image, which can only be read.
func (c *compiler) qualified(t typ, m modifiers, name token) typ {
	access, image := c.access(m), types.Image{Dim: types.Dim2D}
	if !t.IsHandle() || t.Image.Combined {
		if access != types.ReadWrite {
			c.Failf(m.Span, "only textures and buffer blocks can be readonly or writeonly")
		}
		return t
	}
	for _, f := range pixelFormats {
		if m.has(f.name) && image.Format != "" {
			c.Failf(m.layout[f.name].Span, "a texture has only one pixel format")
		} else if m.has(f.name) {
			image.Format = f.format
		}
	}
	if image.Format == "" && access == types.Write {
		c.Errorf(name.Span, "a texture that is written needs a pixel format").Hint("add layout(rgba8), layout(rgba32f) or layout(r32f)").Abandon()
	} else if image.Format == "" {
		access = types.Read
	}
	return typ{Type: c.set.Texture(image, types.Float, access)}
}
