package validate

import (
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// pattern describes a set of types, and how an operand's type relates to the
// result's or the first operand's. Within each of the groups of kind, shape,
// width and count, the bits are alternatives, and no bits at all allow
// anything. A type's own traits are a pattern too.
type pattern uint32

const (
	boolean pattern = 1 << iota
	signed
	unsigned
	float

	scalar
	vector
	matrix
	cooperative

	bits8
	bits16
	bits32
	bits64

	two
	three
	four

	resultType      // the result's type
	resultCount     // as many components as the result
	resultWidth     // components as wide as the result's
	resultComponent // components of the same type as the result's
	firstType       // the first value operand's type
	firstWidth      // components as wide as the first value operand's
	constant        // the result of a constant instruction

	integer  = signed | unsigned
	number   = integer | float
	anyKind  = boolean | number
	anyShape = scalar | vector | matrix | cooperative
	anyWidth = bits8 | bits16 | bits32 | bits64
	anyCount = two | three | four

	// The plurals are scalars or vectors.
	booleans  = boolean | scalar | vector
	integers  = integer | scalar | vector
	unsigneds = unsigned | scalar | vector
	floats    = float | scalar | vector
	numbers   = number | scalar | vector
	plain     = anyKind | scalar | vector

	int32Scalar   = integer | scalar | bits32
	float32Scalar = float | scalar | bits32
	ballot        = unsigned | vector | four | bits32
)

func widthTrait(width uint32) pattern {
	switch width {
	case 8:
		return bits8
	case 16:
		return bits16
	case 32:
		return bits32
	case 64:
		return bits64
	}
	return 0
}

func countTrait(count uint32) pattern {
	if count < 2 || count > 4 {
		return 0
	}
	return two << (count - 2)
}

// is reports whether t has the kind, shape, width and count that p asks for.
func (t *typ) is(p pattern) bool {
	both := t.traits & p
	return (p&anyKind == 0 || both&anyKind != 0) && (p&anyShape == 0 || both&anyShape != 0) &&
		(p&anyWidth == 0 || both&anyWidth != 0) && (p&anyCount == 0 || both&anyCount != 0)
}

// String describes the types that p allows, as in "a scalar or vector of 32-bit float type".
func (p pattern) String() string {
	alternatives := func(first pattern, names ...string) string {
		var chosen []string
		for i, name := range names {
			if p&(first<<i) != 0 {
				chosen = append(chosen, name)
			}
		}
		return strings.Join(chosen, " or ")
	}
	kind := alternatives(boolean, "Boolean", "signed integer", "unsigned integer", "float")
	kind = strings.Replace(kind, "signed integer or unsigned integer", "integer", 1)
	text := "a " + alternatives(two, "2-component", "3-component", "4-component") + " " + alternatives(scalar, "scalar", "vector", "matrix")
	if p&anyShape == cooperative {
		text += "cooperative matrix"
	}
	if kind != "" {
		text += " of " + alternatives(bits8, "8-bit", "16-bit", "32-bit", "64-bit") + " " + kind + " type"
	}
	return strings.Join(strings.Fields(text), " ")
}

// signature is the pattern of an instruction's result and then of each word of
// its operands. Zero stands for a word that is not a value, or has its own rule.
type signature [6]pattern

func (v *validator) checkSignature(s signature) {
	v.wantResult(s[0])
	var first *typ
	for i, p := range s[1 : 1+min(len(v.args), len(s)-1)] {
		if p == 0 {
			continue
		}
		v.want(i, p)
		switch t := v.arg(i); {
		case first == nil:
			first = t
		case p&firstType != 0:
			v.wantType(i, first, "the first operand's type")
		case p&firstWidth != 0 && t.width != first.width:
			v.errorf("%v has type %v, but must be as wide as the first operand's, %v", v.operand(i), t, first)
		}
	}
}

func (v *validator) wantResult(p pattern) {
	if !v.result.is(p) {
		v.errorf("the result type %v must be %v", v.result, p)
	}
}

// want checks operand i against a pattern.
func (v *validator) want(i int, p pattern) {
	switch t, r := v.arg(i), v.result; {
	case p&resultType != 0:
		v.wantType(i, r, "the result type")
	case !t.is(p):
		v.errorf("%v has type %v, but must be %v", v.operand(i), t, p)
	case p&resultCount != 0 && (t.count != r.count || t.is(cooperative) && !v.sameCooperativeShape(t, r)):
		v.errorf("%v has type %v, but must have as many components as the result type %v", v.operand(i), t, r)
	case p&resultWidth != 0 && t.width != r.width:
		v.errorf("%v has type %v, but must be as wide as the result type %v", v.operand(i), t, r)
	case p&resultComponent != 0 && t.component() != r.component():
		v.errorf("%v has type %v, but must be made of %v, as the result is", v.operand(i), t, r.component())
	case p&constant != 0 && !v.opOf(v.id(i)).IsConstant():
		v.errorf("%v must be a constant", v.operand(i))
	}
}

// wantType checks that operand i has exactly the type want, which is what.
func (v *validator) wantType(i int, want *typ, what string) {
	if t := v.arg(i); t != want || t == v.none {
		v.errorf("%v has type %v, but must have %s, %v", v.operand(i), t, what, want)
	}
}

// wantResultType checks that the result has exactly the type want, which is what.
func (v *validator) wantResultType(want *typ, what string) {
	if v.result != want {
		v.errorf("the result type is %v, but must be %s, %v", v.result, what, want)
	}
}

// wantDeclaredBy checks which instruction declares the type of operand i, and returns the type.
func (v *validator) wantDeclaredBy(i int, op spirv.Op) (t *typ, ok bool) {
	if t = v.arg(i); t.op != op {
		v.errorf("%v has type %v, but its type must be an %v", v.operand(i), t, op)
	}
	return t, t.op == op
}

// wantPointer checks that operand i is a pointer, and returns its type.
func (v *validator) wantPointer(i int) *typ {
	t := v.arg(i)
	if !t.isPointer() {
		v.errorf("%v has type %v, but must be a pointer", v.operand(i), t)
		return v.none
	}
	return t
}
