package main

import "strings"

// rule is how to compute one operation at one width. Those without a rule go through ir.Eval.
type rule struct {
	op       string // the name of the ir.Op
	types    string // of the operands and then the result, in Go
	code     string // an expression of $a, $b and $c
	commutes bool   // in the first two operands
	slow     bool   // not worth unrolling
	wide     bool   // the float32 FMA, whose code is a float64 that must not be rounded twice
}

func (r rule) operands() []string {
	types := strings.Fields(r.types)
	return types[:len(types)-1]
}

func (r rule) result() string { return strings.Fields(r.types)[len(r.operands())] }

func (r rule) name() string {
	name := strings.ToLower(r.op) + "32"
	if strings.Contains(r.types, "64") {
		name = strings.ToLower(r.op) + "64"
	}
	if r == fused {
		return "fused"
	}
	return name
}

const (
	u32, i32, f32 = "uint32 uint32 ", "int32 int32 ", "float32 float32 "
	u64, i64, f64 = "uint64 uint64 ", "int64 int64 ", "float64 float64 "
)

// fused is OpFMA only where the Go compiler fuses it.
var fused = rule{op: "FMA", types: f32 + "float32 float32", code: "$a*$b + $c", commutes: true}

var rules = []rule{
	{op: "Add", types: u32 + "uint32", code: "$a + $b", commutes: true},
	{op: "Sub", types: u32 + "uint32", code: "$a - $b"},
	{op: "Mul", types: u32 + "uint32", code: "$a * $b", commutes: true},
	{op: "UMulHi", types: u32 + "uint32", code: "uint32(uint64($a) * uint64($b) >> 32)", commutes: true},
	{op: "SMulHi", types: i32 + "int32", code: "int32(int64($a) * int64($b) >> 32)", commutes: true},
	{op: "UDiv", types: u32 + "uint32", code: "quotient($a, $b)", slow: true},
	{op: "SDiv", types: i32 + "int32", code: "quotient($a, $b)", slow: true},
	{op: "URem", types: u32 + "uint32", code: "remainder($a, $b)", slow: true},
	{op: "SRem", types: i32 + "int32", code: "remainder($a, $b)", slow: true},
	{op: "And", types: u32 + "uint32", code: "$a & $b", commutes: true},
	{op: "Or", types: u32 + "uint32", code: "$a | $b", commutes: true},
	{op: "Xor", types: u32 + "uint32", code: "$a ^ $b", commutes: true},
	{op: "Shl", types: u32 + "uint32", code: "$a << ($b & 31)"},
	{op: "Shr", types: u32 + "uint32", code: "$a >> ($b & 31)"},
	{op: "Sar", types: "int32 uint32 int32", code: "$a >> ($b & 31)"},
	{op: "UMin", types: u32 + "uint32", code: "min($a, $b)", commutes: true},
	{op: "UMax", types: u32 + "uint32", code: "max($a, $b)", commutes: true},
	{op: "SMin", types: i32 + "int32", code: "min($a, $b)", commutes: true},
	{op: "SMax", types: i32 + "int32", code: "max($a, $b)", commutes: true},
	{op: "Clz", types: u32, code: "uint32(bits.LeadingZeros32($a))", slow: true},
	{op: "PopCount", types: u32, code: "uint32(bits.OnesCount32($a))", slow: true},

	{op: "FAdd", types: f32 + "float32", code: "$a + $b", commutes: true},
	{op: "FSub", types: f32 + "float32", code: "$a - $b"},
	{op: "FMul", types: f32 + "float32", code: "$a * $b", commutes: true},
	{op: "FDiv", types: f32 + "float32", code: "$a / $b"},
	{op: "FMA", types: f32 + "float32 float32", code: "float64($a)*float64($b) + float64($c)", commutes: true, wide: true},
	{op: "FMin", types: u32 + "uint32", code: "choose(math.Float32frombits($a) < math.Float32frombits($b), $a, $b)"},
	{op: "FMax", types: u32 + "uint32", code: "choose(math.Float32frombits($a) > math.Float32frombits($b), $a, $b)"},
	{op: "FNeg", types: u32, code: "$a ^ 1<<31"},
	{op: "FAbs", types: u32, code: "$a &^ (1<<31)"},
	{op: "Sqrt", types: f32, code: "float32(math.Sqrt(float64($a)))"},
	{op: "Floor", types: f32, code: "float32(math.Floor(float64($a)))"},
	{op: "Ceil", types: f32, code: "float32(math.Ceil(float64($a)))"},
	{op: "Trunc", types: f32, code: "float32(math.Trunc(float64($a)))"},
	{op: "RoundEven", types: f32, code: "float32(math.RoundToEven(float64($a)))"},

	{op: "Eq", types: u32 + "bool", code: "$a == $b", commutes: true},
	{op: "Ne", types: u32 + "bool", code: "$a != $b", commutes: true},
	{op: "ULt", types: u32 + "bool", code: "$a < $b"},
	{op: "ULe", types: u32 + "bool", code: "$a <= $b"},
	{op: "SLt", types: i32 + "bool", code: "$a < $b"},
	{op: "SLe", types: i32 + "bool", code: "$a <= $b"},
	{op: "FEq", types: f32 + "bool", code: "$a == $b", commutes: true},
	{op: "FLt", types: f32 + "bool", code: "$a < $b"},
	{op: "FLe", types: f32 + "bool", code: "$a <= $b"},

	{op: "SToF", types: "int32 float32", code: "float32($a)"},
	{op: "UToF", types: "uint32 float32", code: "float32(int64($a))"},
	{op: "FToS", types: "float32 int32", code: "toInt32($a)", slow: true},
	{op: "FToU", types: "float32 uint32", code: "toUint32($a)", slow: true},
	{op: "ToHalf", types: "float32 uint32", code: "uint32(float16.Fromfloat32($a).Bits())", slow: true},
	{op: "HalfFMA", types: u32 + "uint32 uint32", code: "ir.HalfFMA($a, $b, $c)", slow: true},
	{op: "SDot", types: u32 + "uint32 uint32", code: "ir.Dot(true, $a, $b) + $c", slow: true},
	{op: "USDot", types: u32 + "uint32 uint32", code: "ir.Dot(false, $a, $b) + $c", slow: true},
	{op: "FromHalf", types: "uint32 float32", code: "float16.Frombits(uint16($a)).Float32()", slow: true},
	{op: "Select", types: "bool " + u32 + "uint32", code: "choose($a, $b, $c)"},

	{op: "Add", types: u64 + "uint64", code: "$a + $b", commutes: true, slow: true},
	{op: "Sub", types: u64 + "uint64", code: "$a - $b", slow: true},
	{op: "Mul", types: u64 + "uint64", code: "$a * $b", commutes: true, slow: true},
	{op: "And", types: u64 + "uint64", code: "$a & $b", commutes: true, slow: true},
	{op: "Or", types: u64 + "uint64", code: "$a | $b", commutes: true, slow: true},
	{op: "Xor", types: u64 + "uint64", code: "$a ^ $b", commutes: true, slow: true},
	{op: "Shl", types: "uint64 uint32 uint64", code: "$a << ($b & 63)", slow: true},
	{op: "Shr", types: "uint64 uint32 uint64", code: "$a >> ($b & 63)", slow: true},
	{op: "FAdd", types: f64 + "float64", code: "$a + $b", commutes: true, slow: true},
	{op: "FSub", types: f64 + "float64", code: "$a - $b", slow: true},
	{op: "FMul", types: f64 + "float64", code: "$a * $b", commutes: true, slow: true},
	{op: "FDiv", types: f64 + "float64", code: "$a / $b", slow: true},
	{op: "FMA", types: f64 + "float64 float64", code: "math.FMA($a, $b, $c)", commutes: true, slow: true},
	{op: "Sqrt", types: f64, code: "math.Sqrt($a)", slow: true},
	{op: "Eq", types: u64 + "bool", code: "$a == $b", commutes: true},
	{op: "ULt", types: u64 + "bool", code: "$a < $b"},
	{op: "SLt", types: i64 + "bool", code: "$a < $b"},
	{op: "FLt", types: f64 + "bool", code: "$a < $b"},
	{op: "FWiden", types: "float32 float64", code: "float64($a)", slow: true},
	{op: "FNarrow", types: "float64 float32", code: "float32($a)", slow: true},
	{op: "Pack", types: u32 + "uint64", code: "uint64($a) | uint64($b)<<32", slow: true},
	{op: "Low", types: "uint64 uint32", code: "uint32($a)", slow: true},
	{op: "High", types: "uint64 uint32", code: "uint32($a >> 32)", slow: true},
	{op: "Select", types: "bool " + u64 + "uint64", code: "choose($a, $b, $c)", slow: true},
}
