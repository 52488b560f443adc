package amd64

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
)

// evexNames gives the mnemonics that differ under EVEX.
var evexNames = map[string]string{
	"vpand": "vpandd", "vpandn": "vpandnd", "vpor": "vpord", "vpxor": "vpxord",
	"vroundps": "vrndscaleps", "vroundpd": "vrndscalepd", "vinsertf128": "vinsertf32x4", "vextractf128": "vextractf32x4",
}

// usage is how the assembler uses a form.
type usage struct {
	sizes              []uint8
	reg, vvvv, rm      int // how many registers each field can name
	register, inMemory bool
}

func usageOf(op mir.Op, useEVEX bool) usage {
	f := &forms[op]
	u := usage{[]uint8{32}, 16, 16, 16, true, f.flags&noMemory == 0}
	if useEVEX {
		u = usage{[]uint8{64}, 32, 32, 32, true, u.inMemory}
	}
	switch op {
	case vmovups, vmovupsStore:
		u.sizes = append(u.sizes, 16, 32)
	case vpxor, vaddps, vaddpd:
		u.sizes = append(u.sizes, 16)
	case vmovd, vmovdStore, vmovq, vmovqToScalar, vpinsrb, vpinsrw, vpinsrd, vpinsrq, vpextrd, vpextrq:
		u.sizes, u.rm = []uint8{16}, 16
	case vmovqStore:
		u.sizes, u.register = []uint8{16}, false
	case vpbroadcastdScalar:
		u.rm = 16
	case vpcmpd, vpcmpud, vptestmd, vcmpps, vcmppd:
		if useEVEX {
			u.reg = 8
		}
	case vpmovm2d, vpmovm2q:
		u.rm = 8
	case vpmaskmovd, vpmaskmovdStore, vpgatherdd:
		u.register = false
	case kandw, kandnw, korw, kxorw:
		u.reg, u.vvvv, u.rm = 8, 8, 8
	case kmovw, kmovwStore, ktestw:
		u.sizes, u.reg, u.rm, u.register = []uint8{0}, 8, 8, op != kmovwStore
	case kmovwToScalar:
		u.sizes, u.rm = []uint8{0}, 8
	}
	if op >= add {
		u.sizes, u.register = []uint8{4, 8}, op != lea && op != xchg && op != prefetcht0 && op != prefetchw
	}
	switch op {
	case movStore:
		u.sizes = append(u.sizes, 2)
	case movsxd:
		u.sizes = []uint8{8}
	}
	return u
}

func randomMemory(r *rand.Rand, gather bool) operand {
	disps := []int32{0, 1, 4, -8, 64, 127, 128, -128, -129, 508, 512, 8128, 8192, -8192, 1 << 30}
	o := operand{kind: indirect, reg: uint8(r.IntN(16)), disp: disps[r.IntN(len(disps))]}
	if index := uint8(r.IntN(32)); gather || index < 16 && index != 4 {
		o.hasIndex, o.index, o.shift = true, index, uint8(r.IntN(4))
	}
	return o
}

func (o operand) String() string {
	if o.kind == direct {
		return fmt.Sprint(o.reg)
	}
	if o.hasIndex {
		return fmt.Sprintf("[%d+%d*%d%+d]", o.reg, o.index, 1<<o.shift, o.disp)
	}
	return fmt.Sprintf("[%d%+d]", o.reg, o.disp)
}

// number returns a register's number in its file.
func number(r x86asm.Reg) int {
	if r >= x86asm.SPB && r <= x86asm.R15B {
		return int(r-x86asm.SPB) + 4
	}
	if r >= x86asm.AH && r <= x86asm.BH {
		return -1
	}
	bases := []x86asm.Reg{x86asm.AL, x86asm.AX, x86asm.EAX, x86asm.RAX, x86asm.X0, x86asm.Y0, x86asm.Z0, x86asm.K0}
	i, exact := slices.BinarySearch(bases, r)
	if !exact {
		i--
	}
	return int(r - bases[i])
}

func decoded(in x86asm.Inst) []string {
	words := []string{strings.ToLower(in.Op.String())}
	for _, arg := range in.Args {
		switch arg := arg.(type) {
		case x86asm.Reg:
			words = append(words, fmt.Sprint(number(arg)))
		case x86asm.Imm:
			words = append(words, fmt.Sprint("$", int32(arg)))
		case x86asm.Mem:
			o := operand{kind: indirect, reg: uint8(number(arg.Base)), disp: int32(arg.Disp)}
			if arg.Index != 0 {
				o.hasIndex, o.index, o.shift = true, uint8(number(arg.Index)), [...]uint8{1: 0, 2: 1, 4: 2, 8: 3}[arg.Scale]
			}
			words = append(words, o.String())
		}
	}
	return words
}

func expected(op mir.Op, o fields, useEVEX bool) []string {
	f := &forms[op]
	reg, vvvv, other := fmt.Sprint(o.reg), fmt.Sprint(o.vvvv), o.rm.String()
	words := [][]string{rvm: {reg, vvvv, other}, rm: {reg, other}, vm: {vvvv, other}, mr: {other, reg}, mvr: {other, vvvv, reg}, only: {other}}[f.layout]
	if op >= shlx && op <= sarx {
		words = []string{reg, other, vvvv}
	}
	if o.mask != 0 {
		words = slices.Insert(words, 1, fmt.Sprint(o.mask))
	}
	if f.flags&is4 != 0 {
		words = append(words, fmt.Sprint(o.imm>>4))
	} else if f.flags&(imm8|imm32) != 0 {
		words = append(words, fmt.Sprint("$", o.imm))
	}
	name := f.name
	if other, ok := evexNames[name]; ok && useEVEX {
		name = other
	}
	return append([]string{name}, words...)
}

func randomFields(r *rand.Rand, op mir.Op, useEVEX bool) fields {
	f, u := &forms[op], usageOf(op, useEVEX)
	o := fields{size: u.sizes[r.IntN(len(u.sizes))], reg: uint8(r.IntN(u.reg)), rm: register(uint8(r.IntN(u.rm)))}
	if f.layout == rvm || f.layout == vm || f.layout == mvr {
		o.vvvv = uint8(r.IntN(u.vvvv))
	}
	if !u.register || u.inMemory && r.IntN(2) == 0 {
		o.rm = randomMemory(r, op == vpgatherdd)
		o.broadcast = useEVEX && f.flags&broadcast != 0 && r.IntN(2) == 0
	}
	switch {
	case f.flags&is4 != 0:
		o.imm = r.Int32N(16) << 4
	case f.flags&imm32 != 0:
		o.imm = r.Int32() >> r.IntN(31) * (1 - 2*r.Int32N(2))
	case f.flags&imm8 != 0:
		o.imm = 2 + r.Int32N(30)
	}
	if useEVEX && (op == vpgatherdd || op == vpblendmd || op <= vmovupsStore && o.rm.kind != direct) {
		o.mask, o.zero = uint8(1+r.IntN(7)), op == vmovups
	}
	return o
}

// widest returns the bytes of the instruction's largest operand.
func widest(in x86asm.Inst) (size int) {
	for _, arg := range in.Args {
		switch r, _ := arg.(x86asm.Reg); {
		case r >= x86asm.K0:
		case r >= x86asm.X0:
			size = max(size, 16<<(map[bool]int{true: 1}[r >= x86asm.Y0]+map[bool]int{true: 1}[r >= x86asm.Z0]))
		case r >= x86asm.AX:
			size = max(size, 2<<((r-x86asm.AX)/16))
		}
	}
	return max(size, in.MemBytes)
}

func TestRoundingIsEncoded(t *testing.T) {
	// The bytes are from GNU as, for vaddps zmm1, zmm2, zmm3 with {rd-sae} and {ru-sae}.
	for rounding, want := range map[uint8]string{1: "62f16c3858cb", 2: "62f16c5858cb"} {
		e := encoder{evex: true}
		e.encode(&forms[vaddps], fields{size: 64, reg: 1, vvvv: 2, rm: register(3), rounding: rounding})
		if got := fmt.Sprintf("%x", e.code); got != want {
			t.Errorf("rounding %d gives %s, want %s", rounding, got, want)
		}
	}
}

func TestEveryFormDecodes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for op := mir.FirstTargetOp; op < numForms; op++ {
		f := &forms[op]
		for _, useEVEX := range []bool{false, true} {
			if useEVEX && f.flags&evex == 0 || !useEVEX && f.flags&both == evex {
				continue
			}
			for range 400 {
				o, e := randomFields(r, op, useEVEX), encoder{evex: useEVEX}
				e.encode(f, o)
				in, err := x86asm.Decode(e.code, 64)
				got, want := decoded(in), expected(op, o, useEVEX)
				hasSize := f.flags&sized != 0 || f.flags&both != 0 && f.name[0] == 'v' && !o.broadcast
				if err != nil || in.Len != len(e.code) || !slices.Equal(got, want) || in.Broadcast != o.broadcast || in.Zeroing != o.zero || hasSize && widest(in) != int(o.size) {
					t.Errorf("% x is %v (%d bytes wide, error %v), want %v of %d", e.code, got, widest(in), err, want, o.size)
					break
				}
			}
		}
	}
}

func TestVariantsDecode(t *testing.T) {
	for want, f := range map[string]*form{
		"vfnmsub132pd": variant(vfnmsub231pd, order132), "vfmadd213ps": variant(vfmadd231ps, order213),
		"cmovbe": variant(cmovo, int(belowOrEqual)), "cmovg": variant(cmovo, int(greater)), "setl": variant(seto, int(less)),
		"or": withImmediate(or), "and": withImmediate(andStore), "sub": withImmediate(sub), "xor": withImmediate(xor), "cmp": withImmediate(cmp),
	} {
		var e encoder
		e.encode(f, fields{size: 32, rm: register(3)})
		if in, err := x86asm.Decode(e.code, 64); err != nil || decoded(in)[0] != want {
			t.Errorf("% x is %v (error %v), want %s", e.code, in, err, want)
		}
	}
}

func TestRelativeOperandAllowsForTheImmediate(t *testing.T) {
	e := encoder{code: make([]byte, 100)}
	e.encode(&forms[vpshufd], fields{size: 32, rm: operand{kind: relative, disp: 32}, imm: 1})
	in, err := x86asm.Decode(e.code[100:], 64)
	if mem, _ := in.Args[1].(x86asm.Mem); err != nil || len(e.code)+int(int32(mem.Disp)) != 32 {
		t.Errorf("got %v (error %v), want a load of offset 32", in, err)
	}
}

func TestPaddingIsNops(t *testing.T) {
	for used := range 16 {
		e := encoder{code: make([]byte, used)}
		e.align(16)
		for code := e.code[used:]; len(code) > 0; {
			in, err := x86asm.Decode(code, 64)
			if err != nil || in.Op != x86asm.NOP {
				t.Fatalf("% x is %v (error %v)", code, in, err)
			}
			code = code[in.Len:]
		}
		if len(e.code)%16 != 0 {
			t.Errorf("%d bytes were padded to %d", used, len(e.code))
		}
	}
}
