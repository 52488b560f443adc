package validate

import "github.com/lockstep/lockstep/spirv"

// shape is the rows and columns of a matrix, or of a vector as a column.
type shape struct{ rows, columns uint32 }

func shapeOf(t *typ) shape {
	if t.is(matrix) {
		return shape{t.elem.count, t.count}
	}
	return shape{t.count, 1}
}

func (s shape) transposed() shape { return shape{s.columns, s.rows} }

func (v *validator) checkMatrixShapes() {
	left, result := shapeOf(v.arg(0)), shapeOf(v.result)
	if v.op == spirv.OpTranspose {
		if left.transposed() != result {
			v.errorf("%v is not the transpose of %v", v.result, v.arg(0))
		}
		return
	}
	right := shapeOf(v.arg(1))
	switch v.op {
	case spirv.OpVectorTimesMatrix:
		left, result = left.transposed(), result.transposed()
	case spirv.OpOuterProduct:
		right = right.transposed()
	}
	if left.columns != right.rows || result != (shape{left.rows, right.columns}) {
		v.errorf("the sizes do not agree: %v times %v cannot give %v", v.arg(0), v.arg(1), v.result)
	}
}

// pair returns the members of a result that is a structure of two.
func (v *validator) pair() (first, second *typ) {
	if t := v.result; t.isStruct() && len(t.operands) == 2 {
		return v.member(t, 0), v.member(t, 1)
	}
	v.errorf("the result type %v must be a structure of two members", v.result)
	return v.none, v.none
}

func (v *validator) checkWideResult() {
	if low, high := v.pair(); low != v.arg(0) || high != low {
		v.errorf("both members of %v must have the operands' type, %v", v.result, v.arg(0))
	}
}

func (v *validator) checkIntegerDot() {
	a, b := v.arg(0), v.arg(1)
	isUnsigned := v.op == spirv.OpUDot || v.op == spirv.OpUDotAccSat
	switch {
	case a.count != b.count:
		v.errorf("%v and %v must have the same number of components", a, b)
	case a.is(scalar):
		v.want(0, int32Scalar)
		v.need("a packed operand", spirv.CapabilityDotProductInput4x8BitPacked)
		if len(v.args) < len(v.info.Operands) {
			v.errorf("scalar operands need a Packed Vector Format")
		}
		return
	case v.result.width < a.width:
		v.errorf("the result type %v must be at least as wide as the components of %v", v.result, a)
	case a.is(four | bits8):
		v.need("a dot product of 8-bit vectors", spirv.CapabilityDotProductInput4x8Bit, spirv.CapabilityDotProductInputAll)
	default:
		v.need("a dot product of such vectors", spirv.CapabilityDotProductInputAll)
	}
	if isUnsigned {
		v.want(0, unsigneds)
	}
	if isUnsigned || v.op == spirv.OpSUDot || v.op == spirv.OpSUDotAccSat {
		v.want(1, unsigneds)
	}
}

func (v *validator) checkBitField() {
	if v.vulkan && !v.opts.AllowAnyWidthBitwise && v.arg(0).width != 32 {
		v.violate(10824, "%v must have 32-bit components, without the maintenance9 feature", v.operand(0))
	}
}

func (v *validator) checkSelect() {
	switch t := v.result; {
	case v.arg(0).is(vector) && (!t.is(vector) || t.count != v.arg(0).count):
		v.errorf("a vector condition must have as many components as the result, which is %v", t)
	case t.holds&holdsOpaque != 0:
		v.need("selecting an image or a sampler", spirv.CapabilityBindlessTextureNV)
	case t.op == spirv.OpTypeVoid || t.op == spirv.OpTypeRuntimeArray || t.is(cooperative):
		v.errorf("a value of type %v cannot be selected", t)
	}
}

func (v *validator) checkResize() {
	from, to := v.arg(0).component(), v.result.component()
	if v.strict && (from == to || v.op != spirv.OpFConvert && from.width == to.width) {
		v.errorf("%v and %v must have different widths", v.arg(0), v.result)
	}
}

func (v *validator) checkBitcast() {
	from, to := v.arg(0), v.result
	switch {
	case from.isPointer() && to.isPointer():
		if from.class != to.class {
			v.errorf("%v and %v must have the same storage class", from, to)
		}
	case from.isPointer() || to.isPointer():
		other := pick(to.isPointer(), from, to)
		if !other.is(integer|scalar) && !other.is(integer|vector|bits32) || v.logical() && other.width*other.count != 64 {
			v.errorf("a pointer can be cast only to or from an integer, or a vector of 32-bit integers, of its size; %v is neither", other)
		}
	case from.is(cooperative) || to.is(cooperative):
		v.wantResult(cooperative)
		v.want(0, cooperative|resultCount|resultWidth)
	default:
		v.checkSignature(signature{numbers, numbers})
		if uint64(from.width)*uint64(from.count) != uint64(to.width)*uint64(to.count) {
			v.errorf("%v and %v must have the same number of bits", from, to)
		}
	}
}

func (v *validator) checkAddressConversion() {
	pointer, address := v.result, v.arg(0)
	if v.op == spirv.OpConvertPtrToU {
		pointer, address = address, pointer
		v.wantResult(unsigned | scalar)
	} else {
		v.want(0, integer|scalar)
	}
	switch {
	case !pointer.isPointer():
		v.errorf("%v must be a pointer type", pointer)
	case v.x.Addressing == spirv.AddressingModelLogical || v.logical() && pointer.class != spirv.StorageClassPhysicalStorageBuffer:
		v.errorf("%v is a logical pointer, which has no address", pointer)
	case v.vulkan && address.width != 64:
		v.violate(4710, "the address must be a 64-bit integer")
	}
}
