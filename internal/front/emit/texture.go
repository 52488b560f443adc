package emit

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// textureCall is a texture operation whose operands have been evaluated.
type textureCall struct {
	*function
	x     *tree.Expr
	image *types.Type
	ids   [op.RoleCount]spirv.ID // 0 for an operand that is absent
	typed [op.RoleCount]*types.Type
}

func (f *function) texture(x *tree.Expr) spirv.ID {
	c := textureCall{function: f, x: x}
	for i, arg := range x.Args {
		if c.typed[x.Roles[i]] = arg.Type; arg.Type.IsHandle() {
			c.ids[x.Roles[i]] = f.load(f.place(arg))
		} else {
			c.ids[x.Roles[i]] = f.value(arg)
		}
	}
	c.image = c.typed[op.RoleTexture]
	f.at(x.Span)
	image := c.ids[op.RoleTexture]
	if x.Op <= op.TextureNumSamples {
		f.b.Capability(spirv.CapabilityImageQuery)
	}
	switch x.Op {
	case op.TextureDimensions:
		if !c.image.Image.Arrayed {
			return c.size()
		}
		return f.shuffle(types.Uint, c.size(), 0, 1)
	case op.TextureNumLayers:
		return f.extract(types.Uint, c.size(), 2)
	case op.TextureNumLevels:
		return f.op(spirv.OpImageQueryLevels, types.Uint, image)
	case op.TextureNumSamples:
		return f.op(spirv.OpImageQuerySamples, types.Uint, image)
	case op.TextureStore:
		return f.Op(spirv.OpImageWrite, 0, image, c.coordinates(), c.inMemoryOrder(c.ids[op.RoleTexel]))
	case op.TextureLoad:
		return c.read()
	}
	return c.sample()
}

// size returns the extent of the image, followed by its layers if it is arrayed.
func (c *textureCall) size() spirv.ID {
	i := c.image.Image
	n := i.Dim.Coordinates()
	if i.Dim == types.DimCube {
		n = 2
	}
	if i.Arrayed {
		n++
	}
	if i.Multisampled || i.Format != "" {
		return c.op(spirv.OpImageQuerySize, types.Vector(types.Uint, n), c.ids[op.RoleTexture])
	}
	return c.op(spirv.OpImageQuerySizeLod, types.Vector(types.Uint, n), c.ids[op.RoleTexture], c.level())
}

func (c *textureCall) level() spirv.ID { return cmp.Or(c.ids[op.RoleLevel], c.uint(0)) }

// as returns an operand converted to the given scalar.
func (c *textureCall) as(role op.Role, scalar *types.Type) spirv.ID {
	return c.convert(c.ids[role], c.typed[role], scalar)
}

// coordinates returns the coordinates, followed by the layer if there is one.
func (c *textureCall) coordinates() spirv.ID {
	t := c.typed[op.RoleCoords]
	if c.ids[op.RoleLayer] == 0 {
		return c.ids[op.RoleCoords]
	}
	return c.construct(types.Vector(t.Elem, t.Count+1), c.ids[op.RoleCoords], c.as(op.RoleLayer, t.Elem))
}

func (c *textureCall) inMemoryOrder(texel spirv.ID) spirv.ID {
	if c.image.Image.Format != types.SwappedFormat {
		return texel
	}
	return c.shuffle(types.Float, texel, 2, 1, 0, 3)
}

// access emits an instruction that gives four channels, and keeps the first if
// the result is a depth.
func (c *textureCall) access(code spirv.Op, operands []spirv.ID, mask spirv.ImageOperands, more ...spirv.ID) spirv.ID {
	words := spirv.Words(operands...)
	if mask != 0 {
		words = append(append(words, uint32(mask)), spirv.Words(more...)...)
	}
	if code == spirv.OpImageSampleDrefExplicitLod || !c.x.Type.IsScalar() {
		return c.Emit(code, c.typeOf(c.x.Type), words...)
	}
	return c.extract(c.x.Type, c.Emit(code, c.typeOf(types.Vector(c.x.Type, 4)), words...), 0)
}

func (c *textureCall) read() spirv.ID {
	operands := []spirv.ID{c.ids[op.RoleTexture], c.coordinates()}
	switch {
	case c.image.Image.Format != "":
		return c.inMemoryOrder(c.access(spirv.OpImageRead, operands, 0))
	case c.image.Image.Multisampled:
		return c.access(spirv.OpImageFetch, operands, spirv.ImageOperandsSample, c.ids[op.RoleSample])
	}
	return c.access(spirv.OpImageFetch, operands, spirv.ImageOperandsLod, c.level())
}

func (c *textureCall) sample() spirv.ID {
	if c.x.Op == op.TextureSampleClampToEdge {
		c.clampToEdge()
	}
	sampled := c.ids[op.RoleTexture]
	if !c.image.Image.Combined {
		sampled = c.Op(spirv.OpSampledImage, c.b.SampledImage(c.typeOf(c.image)), sampled, c.ids[op.RoleSampler])
	}
	code, operands := spirv.OpImageSampleExplicitLod, []spirv.ID{sampled, c.coordinates()}
	switch reference, gather := c.ids[op.RoleDepthRef], c.x.Op == op.TextureGather; {
	case gather && reference != 0:
		code, operands = spirv.OpImageDrefGather, append(operands, reference)
	case gather:
		code, operands = spirv.OpImageGather, append(operands, cmp.Or(c.ids[op.RoleComponent], c.uint(0)))
	case reference != 0:
		code, operands = spirv.OpImageSampleDrefExplicitLod, append(operands, reference)
	}
	var mask spirv.ImageOperands
	var more []spirv.ID
	switch {
	case c.ids[op.RoleDDX] != 0:
		mask, more = spirv.ImageOperandsGrad, []spirv.ID{c.ids[op.RoleDDX], c.ids[op.RoleDDY]}
	case c.ids[op.RoleLevel] != 0:
		mask, more = spirv.ImageOperandsLod, []spirv.ID{c.as(op.RoleLevel, types.Float)}
	case c.x.Op != op.TextureGather:
		mask, more = spirv.ImageOperandsLod, []spirv.ID{c.number(types.Float, 0)}
	}
	if offset := c.ids[op.RoleOffset]; offset != 0 {
		mask, more = mask|spirv.ImageOperandsConstOffset, append(more, offset)
	}
	return c.access(code, operands, mask, more...)
}

// clampToEdge keeps the coordinates half a texel away from the edges.
func (c *textureCall) clampToEdge() {
	c.b.Capability(spirv.CapabilityImageQuery)
	t := c.typed[op.RoleCoords]
	half := c.apply(op.Divide, t, c.number(t, 0.5), c.convert(c.size(), types.Vector(types.Uint, 2), t))
	c.ids[op.RoleCoords] = c.glsl(spirv.GLSLNClamp, t, c.ids[op.RoleCoords], half, c.apply(op.Subtract, t, c.number(t, 1), half))
}
