package hlsl

import "strings"

// Prefix begins the names that Rewritten adds.
const Prefix = "lockstep_"

const (
	// productMark multiplies the result of each mul, since glslang makes the same
	// instruction of mul(a, b) and of a * b, which goes by components.
	productMark = Prefix + "product"
	// assignmentMark multiplies the right side of an assignment such as *= to an integer.
	assignmentMark = Prefix + "assigned"
	// unwanted takes the original value of an InterlockedCompareStore.
	unwanted = Prefix + "unwanted"
)

// overload is the definition of an intrinsic for each of some scalar types, and
// for their vectors. $T stands for the type, $N for its length and $F for the name;
// $EACH compares each component of x across the wave.
type overload struct{ scalars, text string }

// overloads replace the intrinsics that glslang gives another value or type,
// or whose arguments it evaluates more than once.
var overloads = map[string]overload{
	"sign":     {"float double int uint", "int$N $F($T x) { return (int$N)(x > 0) - (int$N)(x < 0); }"},
	"sincos":   {"float half", "void $F($T x, out $T s, out $T c) { s = sin(x); c = cos(x); }"},
	"f16tof32": {"uint", "float$N $F($T x) { return f16tof32(x); }"},
	"f32tof16": {"float", "uint$N $F($T x) { return f32tof16(x); }"},
	"dst":      {"", "float4 $F(float4 a, float4 b) { return float4(1, a.y * b.y, a.z, b.w); }"},
	"lit": {"", "float4 $F(float l, float h, float m) { float s = 0; if (l >= 0 && h >= 0) s = pow(h, m); " +
		"return float4(1, max(l, 0), s, 1); }"},
	"WaveActiveAllEqual": {"float half double int uint bool", "bool$N $F($T x) { bool$N r; $EACH return r; }"},
}

// definition returns what the rewritten calls of an intrinsic need, or a mark, on one line.
func (s *Source) definition(name string) string {
	switch name {
	case "mul":
		return "static int " + productMark + " = 1; "
	case assignmentMark:
		return "static int " + assignmentMark + " = 1; "
	case "InterlockedCompareStore":
		return "static uint " + unwanted + "; "
	}
	var out strings.Builder
	o := overloads[name]
	for scalar := range strings.SplitSeq(o.scalars, " ") {
		if scalar == "half" && !s.options.Enable16BitTypes {
			continue // it is float
		}
		each := ""
		for i, n := range []string{"", "2", "3", "4"} {
			each += strings.ReplaceAll("r.# = WaveActiveAllEqual(x.#); ", "#", "xyzw"[i:i+1])
			if scalar != "" || i == 0 {
				out.WriteString(strings.NewReplacer("$T", scalar+n, "$N", n, "$F", Prefix+name, "$EACH", each).Replace(o.text) + " ")
			}
		}
	}
	return out.String()
}
