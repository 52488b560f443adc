package lower

import (
	"fmt"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"
)

// number is an integer of some width, read both ways.
type number struct {
	u, s  *big.Int
	width uint
}

func newNumber(x uint64, width uint) number {
	spare := 64 - width
	return number{new(big.Int).SetUint64(x << spare >> spare), big.NewInt(int64(x<<spare) >> spare), width}
}

func lowBitsOf(x *big.Int, width uint) uint64 {
	return new(big.Int).Mod(x, new(big.Int).Lsh(big.NewInt(1), width)).Uint64()
}

func truth(b bool) *big.Int {
	if b {
		return big.NewInt(1)
	}
	return big.NewInt(0)
}

// integerTriples returns every pair of edge cases, each with a third, and then random ones.
func integerTriples(width uint) (in []uint64) {
	top, rng := uint64(1)<<(width-1), rand.New(rand.NewPCG(1, uint64(width)))
	edges := []uint64{0, 1, 2, 7, uint64(width), top - 1, top, top + 1, 2*top - 3, 2*top - 1}
	for _, x := range edges {
		for _, y := range edges {
			in = append(in, x, y, edges[rng.IntN(len(edges))])
		}
	}
	for range 300 {
		in = append(in, rng.Uint64()>>rng.UintN(64)&(2*top-1))
	}
	return in
}

func orZero(divisor number, result func() *big.Int) *big.Int {
	if divisor.u.Sign() == 0 {
		return big.NewInt(0)
	}
	return result()
}

func TestIntegerOperations(t *testing.T) {
	n := func() *big.Int { return new(big.Int) }
	shift := func(y number) uint { return uint(y.u.Uint64()) % y.width }
	second := func(op string) string { return "%both = " + op + " %pair %x %y\n%r = OpCompositeExtract %T %both 1" }
	tests := []struct {
		code string
		want func(x, y number) *big.Int
	}{
		{"OpIAdd %T %x %y", func(x, y number) *big.Int { return n().Add(x.u, y.u) }},
		{"OpISub %T %x %y", func(x, y number) *big.Int { return n().Sub(x.u, y.u) }},
		{"OpIMul %T %x %y", func(x, y number) *big.Int { return n().Mul(x.u, y.u) }},
		{"OpSNegate %T %x", func(x, _ number) *big.Int { return n().Neg(x.u) }},
		{"OpNot %T %x", func(x, _ number) *big.Int { return n().Not(x.u) }},
		{"OpBitwiseAnd %T %x %y", func(x, y number) *big.Int { return n().And(x.u, y.u) }},
		{"OpBitwiseOr %T %x %y", func(x, y number) *big.Int { return n().Or(x.u, y.u) }},
		{"OpBitwiseXor %T %x %y", func(x, y number) *big.Int { return n().Xor(x.u, y.u) }},
		{"OpUDiv %T %x %y", func(x, y number) *big.Int { return orZero(y, func() *big.Int { return n().Quo(x.u, y.u) }) }},
		{"OpUMod %T %x %y", func(x, y number) *big.Int { return orZero(y, func() *big.Int { return n().Rem(x.u, y.u) }) }},
		{"OpSDiv %T %x %y", func(x, y number) *big.Int { return orZero(y, func() *big.Int { return n().Quo(x.s, y.s) }) }},
		{"OpSRem %T %x %y", func(x, y number) *big.Int { return orZero(y, func() *big.Int { return n().Rem(x.s, y.s) }) }},
		{"OpSMod %T %x %y", func(x, y number) *big.Int {
			return orZero(y, func() *big.Int {
				if y.s.Sign() < 0 {
					return n().Neg(n().Mod(n().Neg(x.s), y.s))
				}
				return n().Mod(x.s, y.s)
			})
		}},
		{"OpShiftLeftLogical %T %x %y", func(x, y number) *big.Int { return n().Lsh(x.u, shift(y)) }},
		{"OpShiftRightLogical %T %x %y", func(x, y number) *big.Int { return n().Rsh(x.u, shift(y)) }},
		{"OpShiftRightArithmetic %T %x %y", func(x, y number) *big.Int { return n().Rsh(x.s, shift(y)) }},
		{"OpBitCount %T %x", func(x, _ number) *big.Int { return big.NewInt(int64(bits.OnesCount64(x.u.Uint64()))) }},
		{"OpBitReverse %T %x", func(x, _ number) *big.Int { return n().SetUint64(bits.Reverse64(x.u.Uint64()) >> (64 - x.width)) }},
		{second("OpIAddCarry"), func(x, y number) *big.Int { return n().Rsh(n().Add(x.u, y.u), x.width) }},
		{second("OpISubBorrow"), func(x, y number) *big.Int { return truth(x.u.Cmp(y.u) < 0) }},
		{second("OpUMulExtended"), func(x, y number) *big.Int { return n().Rsh(n().Mul(x.u, y.u), x.width) }},
		{second("OpSMulExtended"), func(x, y number) *big.Int { return n().Rsh(n().Mul(x.s, y.s), x.width) }},
		{"OpIEqual %bool %x %y", func(x, y number) *big.Int { return truth(x.u.Cmp(y.u) == 0) }},
		{"OpINotEqual %bool %x %y", func(x, y number) *big.Int { return truth(x.u.Cmp(y.u) != 0) }},
		{"OpULessThan %bool %x %y", func(x, y number) *big.Int { return truth(x.u.Cmp(y.u) < 0) }},
		{"OpULessThanEqual %bool %x %y", func(x, y number) *big.Int { return truth(x.u.Cmp(y.u) <= 0) }},
		{"OpUGreaterThan %bool %x %y", func(x, y number) *big.Int { return truth(x.u.Cmp(y.u) > 0) }},
		{"OpUGreaterThanEqual %bool %x %y", func(x, y number) *big.Int { return truth(x.u.Cmp(y.u) >= 0) }},
		{"OpSLessThan %bool %x %y", func(x, y number) *big.Int { return truth(x.s.Cmp(y.s) < 0) }},
		{"OpSLessThanEqual %bool %x %y", func(x, y number) *big.Int { return truth(x.s.Cmp(y.s) <= 0) }},
		{"OpSGreaterThan %bool %x %y", func(x, y number) *big.Int { return truth(x.s.Cmp(y.s) > 0) }},
		{"OpSGreaterThanEqual %bool %x %y", func(x, y number) *big.Int { return truth(x.s.Cmp(y.s) >= 0) }},
	}
	for _, width := range []uint{8, 16, 32, 64} {
		typ, in := fmt.Sprint("u", width), integerTriples(width)
		for _, test := range tests {
			code, to := strings.ReplaceAll(test.code, "%T", "%"+typ), typ
			if code[0] != '%' {
				code = "%r = " + code
			}
			if strings.Contains(code, "%bool") {
				to = "bool"
			}
			s := eachLane(len(in)/3, typ, to, code)
			s.globals = fmt.Sprintf("%%pair = OpTypeStruct %%%s %%%[1]s", typ)
			for i, got := range s.run(t, in, len(in)/3) {
				if want := lowBitsOf(test.want(newNumber(in[3*i], width), newNumber(in[3*i+1], width)), width); got != want {
					t.Errorf("%s of %#x: got %#x, want %#x", code, in[3*i:][:2], got, want)
					break
				}
			}
		}
	}
}

func TestIntegerConversions(t *testing.T) {
	widths := []uint{8, 16, 32, 64}
	for _, from := range widths {
		for _, to := range widths {
			for _, op := range []string{"OpUConvert", "OpSConvert"} {
				if from == to {
					continue
				}
				in := integerTriples(from)
				s := eachLane(len(in)/3, fmt.Sprint("u", from), fmt.Sprint("u", to), fmt.Sprintf("%%r = %s %%u%d %%x", op, to))
				for i, got := range s.run(t, in, len(in)/3) {
					x := newNumber(in[3*i], from)
					if op == "OpSConvert" {
						x.u = x.s
					}
					if want := lowBitsOf(x.u, to); got != want {
						t.Fatalf("%s of %#x from %d to %d bits: got %#x, want %#x", op, in[3*i], from, to, got, want)
					}
				}
			}
		}
	}
}

func TestBitFields(t *testing.T) {
	const pattern = 0xb6d3_95a1_7ce4_08df
	for _, width := range []uint64{8, 16, 32, 64} {
		var in, inserted, unsigned, signed []uint64
		typ, all := fmt.Sprint("u", width), ^uint64(0)>>(64-width)
		for offset := range width + 1 {
			for n := range width - offset + 1 {
				field := pattern & all >> offset & (1<<n - 1)
				in, unsigned = append(in, pattern&all, offset, n), append(unsigned, field)
				signed = append(signed, uint64(int64(field<<(64-n))>>(64-n))&all)
				mask := (uint64(1)<<n - 1) << offset
				inserted = append(inserted, pattern&all&^mask|^uint64(pattern)<<offset&mask)
			}
		}
		for code, want := range map[string][]uint64{
			"%r = OpBitFieldUExtract %T %x %y %z":                        unsigned,
			"%r = OpBitFieldSExtract %T %x %y %z":                        signed,
			"%not = OpNot %T %x\n%r = OpBitFieldInsert %T %x %not %y %z": inserted,
		} {
			eachLane(len(want), typ, typ, strings.ReplaceAll(code, "%T", "%"+typ)).expect(t, in, want)
		}
	}
}

func TestIntegerDotProducts(t *testing.T) {
	const x, y = 0x80_7f_ff_02, 0x80_03_05_fe // -128 127 -1 2 and -128 3 5 -2, if signed
	for code, want := range map[string]uint64{
		"OpSDot %u32 %x %y":              16384 + 381 - 5 - 4,
		"OpUDot %u32 %x %y":              16384 + 381 + 1275 + 508,
		"OpSUDot %u32 %x %y":             1<<32 - 16384 + 381 - 5 + 508,
		"OpSDotAccSat %u32 %x %y %z":     1<<31 - 1,
		"OpUDotAccSat %u32 %x %y %z":     0x7fff_ff00 + 18548,
		"OpUDotAccSat %u32 %x %y %most":  1<<32 - 1,
		"OpSUDotAccSat %u32 %x %y %next": 1 << 31,
	} {
		const setUp = "%most = OpNot %u32 %c4\n%next = OpNot %u32 %z\n"
		const vectors = "%xs = OpBitcast %bytes %x\n%ys = OpBitcast %bytes %y\n"
		for _, code := range []string{"%r = " + code + " PackedVectorFormat4x8Bit", vectors + "%r = " + strings.Replace(code, "%x %y", "%xs %ys", 1)} {
			s := eachLane(1, "u32", "u32", setUp+code)
			s.globals = "%bytes = OpTypeVector %u8 4"
			s.expect(t, []uint64{x, y, 0x7fff_ff00}, []uint64{want})
		}
	}
}

func TestBitcastRegroups(t *testing.T) {
	s := eachLane(1, "u64", "u64", `
		%halves = OpBitcast %u16x4 %x
		%turned = OpVectorShuffle %u16x4 %halves %halves 1 2 3 0
		%both = OpBitcast %u32x2 %turned
		%low = OpCompositeExtract %u32 %both 0
		%four = OpBitcast %u8x4 %low
		%back = OpVectorShuffle %u8x4 %four %four 3 2 1 0
		%two = OpBitcast %u16x2 %back
		%mixed = OpVectorShuffle %u16x4 %two %turned 0 1 4 5
		%r = OpBitcast %u64 %mixed`)
	s.globals = "%u16x4 = OpTypeVector %u16 4\n%u16x2 = OpTypeVector %u16 2\n%u32x2 = OpTypeVector %u32 2\n%u8x4 = OpTypeVector %u8 4"
	s.expect(t, []uint64{0x8877_6655_4433_2211, 0, 0}, []uint64{0x2211_8877_3344_5566})
}
