package spirv

import "math"

// Void returns the void type.
func (b *Builder) Void() ID { return b.Unique(OpTypeVoid, 0) }

// Bool returns the Boolean type.
func (b *Builder) Bool() ID { return b.Unique(OpTypeBool, 0) }

// Int returns a signed integer type. A width other than 32 needs a capability,
// and which one depends on the use, so the caller declares it.
func (b *Builder) Int(width int) ID { return b.Unique(OpTypeInt, 0, uint32(width), 1) }

// Uint returns an unsigned integer type.
func (b *Builder) Uint(width int) ID { return b.Unique(OpTypeInt, 0, uint32(width), 0) }

// Float returns an IEEE 754 floating-point type.
func (b *Builder) Float(width int) ID { return b.Unique(OpTypeFloat, 0, uint32(width)) }

// Vector returns a vector type.
func (b *Builder) Vector(component ID, count int) ID {
	return b.Unique(OpTypeVector, 0, uint32(component), uint32(count))
}

// Matrix returns a matrix type.
func (b *Builder) Matrix(column ID, count int) ID {
	return b.Unique(OpTypeMatrix, 0, uint32(column), uint32(count))
}

// Array returns an array type whose length is a constant. A stride other than
// zero becomes its ArrayStride; arrays of different strides are different types.
func (b *Builder) Array(element, length ID, stride uint32) ID {
	return b.array(OpTypeArray, stridedArray{element, length, stride}, uint32(element), uint32(length))
}

// RuntimeArray is [Builder.Array] for an array whose length is not known.
func (b *Builder) RuntimeArray(element ID, stride uint32) ID {
	return b.array(OpTypeRuntimeArray, stridedArray{element, 0, stride}, uint32(element))
}

type stridedArray struct {
	element, length ID
	stride          uint32
}

func (b *Builder) array(op Op, key stridedArray, operands ...uint32) ID {
	if key.stride == 0 {
		return b.Unique(op, 0, operands...)
	}
	id := b.strided[key]
	if id == 0 {
		id = b.Declare(Instruction{Op: op, Operands: b.words.List(operands...)})
		b.Decorate(id, DecorationArrayStride, key.stride)
		if b.strided == nil {
			b.strided = map[stridedArray]ID{}
		}
		b.strided[key] = id
	}
	return id
}

// Struct declares a structure type. Each call gives a new one, since it will
// have names and decorations of its own.
func (b *Builder) Struct(members ...ID) ID {
	return b.Declare(Instruction{Op: OpTypeStruct, Operands: b.join(members)})
}

// Pointer returns a pointer type.
func (b *Builder) Pointer(class StorageClass, pointee ID) ID {
	return b.Unique(OpTypePointer, 0, uint32(class), uint32(pointee))
}

// FunctionType returns a function type.
func (b *Builder) FunctionType(result ID, parameters ...ID) ID {
	return uniqueAfter(b, OpTypeFunction, 0, parameters, uint32(result))
}

// ImageType describes an OpTypeImage.
type ImageType struct {
	Component                    ID // the scalar type that sampling or reading gives
	Dim                          Dim
	Depth, Arrayed, Multisampled bool
	Storage                      bool // read and written without a sampler
	Format                       ImageFormat
}

// Image returns an image type.
func (b *Builder) Image(t ImageType) ID {
	return b.Unique(OpTypeImage, 0, uint32(t.Component), uint32(t.Dim),
		bit(t.Depth), bit(t.Arrayed), bit(t.Multisampled), 1+bit(t.Storage), uint32(t.Format))
}

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

// Sampler returns the sampler type.
func (b *Builder) Sampler() ID { return b.Unique(OpTypeSampler, 0) }

// SampledImage returns the type of an image combined with a sampler.
func (b *Builder) SampledImage(image ID) ID { return b.Unique(OpTypeSampledImage, 0, uint32(image)) }

// Constant returns the constant of a scalar type with the given bits, less any
// above the type's width.
func (b *Builder) Constant(typ ID, bits uint64) ID {
	op, operands := b.scalar(make([]uint32, 0, 2), typ, bits, OpConstant, OpConstantTrue, OpConstantFalse)
	return b.Unique(op, typ, operands...)
}

// SpecConstant declares a specialisation constant of a scalar type, with its
// SpecId and the bits of its default.
func (b *Builder) SpecConstant(typ ID, specID uint32, bits uint64) ID {
	op, operands := b.scalar(nil, typ, bits, OpSpecConstant, OpSpecConstantTrue, OpSpecConstantFalse)
	id := b.Declare(Instruction{Op: op, Type: typ, Operands: operands})
	b.Decorate(id, DecorationSpecId, specID)
	return id
}

// SetDefault changes the default of a scalar specialisation constant.
func (b *Builder) SetDefault(constant ID, bits uint64) {
	def := b.Def(constant)
	def.Op, def.Operands = b.scalar(nil, def.Type, bits, OpSpecConstant, OpSpecConstantTrue, OpSpecConstantFalse)
}

// scalar picks one of three opcodes for a constant, and appends its operands to words.
func (b *Builder) scalar(words []uint32, typ ID, bits uint64, number, yes, no Op) (Op, []uint32) {
	switch def := b.Def(typ); {
	case def.Op != OpTypeBool:
		return number, declaredNumber(def).appendWords(words, bits)
	case bits != 0:
		return yes, nil
	}
	return no, nil
}

// ConstBool returns a Boolean constant.
func (b *Builder) ConstBool(v bool) ID { return b.Constant(b.Bool(), uint64(bit(v))) }

// ConstInt returns a 32-bit signed constant.
func (b *Builder) ConstInt(v int32) ID { return b.Unique(OpConstant, b.Int(32), uint32(v)) }

// ConstUint returns a 32-bit unsigned constant.
func (b *Builder) ConstUint(v uint32) ID { return b.Unique(OpConstant, b.Uint(32), v) }

// ConstFloat returns a 32-bit floating-point constant.
func (b *Builder) ConstFloat(v float32) ID {
	return b.Unique(OpConstant, b.Float(32), math.Float32bits(v))
}

// ConstComposite returns a constant vector, matrix, array or structure.
func (b *Builder) ConstComposite(typ ID, constituents ...ID) ID {
	return uniqueAfter(b, OpConstantComposite, typ, constituents)
}

// ConstNull returns the zero value of a type.
func (b *Builder) ConstNull(typ ID) ID { return b.Unique(OpConstantNull, typ) }
