package arm64

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// decode returns what arm64asm makes of each instruction that emit appends.
func decode(emit func(e *encoder)) string {
	var e encoder
	emit(&e)
	var lines []string
	for word := range slices.Chunk(e.code, 4) {
		in, err := arm64asm.Decode(word)
		if err != nil {
			return err.Error()
		}
		lines = append(lines, strings.TrimSpace(arm64asm.GNUSyntax(in)))
	}
	return strings.Join(lines, "; ")
}

// eachEncoding encodes every form, in each of its sizes, with each register in each field.
func eachEncoding(visit func(op mir.Op, word []byte, want string)) {
	for op := mir.FirstTargetOp; op < numForms; op++ {
		f := forms[op]
		syntaxes := map[uint8]string{4: f.syntax}
		switch {
		case f.flags&atomic != 0:
			syntaxes[2] = strings.Replace(f.syntax, " ", "h ", 1)
			syntaxes[8] = strings.Replace(strings.ReplaceAll(f.syntax, "W", "X"), "stxr X", "stxr W", 1)
		case f.flags&sized != 0 && (op < andImm || op > eorImm): // those have the size in their immediate too
			syntaxes[8] = strings.ReplaceAll(f.syntax, "W", "X")
		case f.flags&floating != 0:
			syntaxes[8] = strings.ReplaceAll(f.syntax, "4s", "2d")
		}
		for size, syntax := range syntaxes {
			for r := range register(31) {
				field := func(name string, r register) register {
					if !regexp.MustCompile("[A-Z]" + name).MatchString(syntax) {
						return 0
					}
					return r
				}
				var e encoder
				d := r
				if op >= ld2 && op <= st4 {
					d = min(r, vectorScratch)
				}
				e.encode(op, size, field("d", d), field("n", (r+7)%31), field("m", (r+19)%31), 0)
				visit(op, e.code, spell(syntax, binary.LittleEndian.Uint32(e.code)))
			}
		}
	}
}

// isNewer reports whether op came after Armv8.0, which is all that arm64asm knows.
func isNewer(op mir.Op) bool { return op >= faddHalf && op <= usdot || op >= ldadd && op <= cas }

func TestFormsDecode(t *testing.T) {
	eachEncoding(func(op mir.Op, word []byte, want string) {
		if got := decode(func(e *encoder) { e.code = word }); got != want && !isNewer(op) {
			t.Errorf("%x is %q, want %q", word, got, want)
		}
		if got, _ := disassemble(word, 0); got != want {
			t.Errorf("%x is listed as %q, want %q", word, got, want)
		}
	})
}

func TestNewerFormsDecode(t *testing.T) {
	objdump := testenv.Tool(t, "aarch64-linux-gnu-objdump")
	var code []byte
	var wants []string
	eachEncoding(func(op mir.Op, word []byte, want string) {
		if isNewer(op) {
			code, wants = append(code, word...), append(wants, want)
		}
	})
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path, code, 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(objdump, "-D", "-b", "binary", "-m", "aarch64", path).Output()
	lines := regexp.MustCompile(`(?m)^ *\w+:\t\w+ \t(\w+)\t(.*)$`).FindAllStringSubmatch(string(out), -1)
	if err != nil || len(lines) != len(wants) {
		t.Fatalf("objdump gave %d instructions of %d, and the error %v", len(lines), len(wants), err)
	}
	for i, line := range lines {
		if got := line[1] + " " + line[2]; got != wants[i] {
			t.Errorf("%x is %q, want %q", code[4*i:][:4], got, wants[i])
		}
	}
}

func TestLogicalImmediates(t *testing.T) {
	for _, size := range []uint8{4, 8} {
		all, name := uint64(math.MaxUint64)>>(64-8*size), map[uint8]string{4: "w", 8: "x"}[size]
		valid := make(map[uint64]bool)
		for period := 2; period <= 8*int(size); period *= 2 {
			for length := 1; length < period; length++ {
				x := (1<<length - 1) * (math.MaxUint64 / (uint64(1)<<period - 1))
				for rotation := range period {
					valid[bits.RotateLeft64(x, rotation)&all] = true
				}
			}
		}
		for x := range valid {
			imm, ok := logicalImmediate(x, size)
			got := decode(func(e *encoder) { e.encode(andImm, size, 1, 2, 0, imm) })
			if want := fmt.Sprintf("and %[1]s1, %[1]s2, #%#x", name, x); !ok || got != want {
				t.Errorf("got %q and %t, want %q", got, ok, want)
			}
			for bit := range 8 * size {
				if _, ok := logicalImmediate(x^1<<bit, size); ok != valid[x^1<<bit] {
					t.Errorf("%#x in %d bytes: got %t", x^1<<bit, size, ok)
				}
			}
		}
	}
}

func TestFieldsDecode(t *testing.T) {
	with := func(op ir.Op, size uint8, x int32) func(*encoder) {
		return func(e *encoder) {
			op, imm, _ := withImmediate(op, size, x)
			e.encode(scalarForms[op].immediate, size, 1, 2, 0, imm)
		}
	}
	vector, word := loading.of(mir.Vector, vectorSize), storing.of(mir.Scalar, 4)
	twice := func(t transfer, disp int32) func(*encoder) {
		return func(e *encoder) { e.displaced(t, 1, 2, disp); e.displaced(t, 3, 2, disp+16) }
	}
	for want, emit := range map[string]func(*encoder){
		"add w1, w2, #0xfff":              with(ir.OpAdd, 4, 0xfff),
		"sub x1, x2, #0x123, lsl #12":     with(ir.OpAdd, 8, -0x123000),
		"and x1, x2, #0xffffffffffffffc0": with(ir.OpAnd, 8, -64),
		"lsl w1, w2, #5":                  with(ir.OpShl, 4, 5),
		"lsl x1, x2, #32":                 with(ir.OpShl, 8, 32),
		"lsr x1, x2, #33":                 with(ir.OpShr, 8, 33),
		"asr w1, w2, #31":                 with(ir.OpSar, 4, 31),
		"sxtw x1, w2":                     func(e *encoder) { e.encode(sbfm, 8, 1, 2, 0, bitfield(8, 0, 31)) },

		"mov w1, #0x50000":                                       func(e *encoder) { e.constant(4, 1, 0x50000) },
		"mov w1, #0xfffffffe":                                    func(e *encoder) { e.constant(4, 1, -2) },
		"mov w1, #0x1; movk w1, #0x8000, lsl #16":                func(e *encoder) { e.constant(4, 1, math.MinInt32+1) },
		"mov x1, #0xffffffffffff0001; movk x1, #0x8000, lsl #16": func(e *encoder) { e.constant(8, 1, math.MinInt32+1) },
		"sub x1, x2, #0x12, lsl #12; sub x1, x1, #0x345":         func(e *encoder) { e.offset(1, 2, -0x12345) },
		"mov w1, #0x1000000; add x1, x2, x1":                     func(e *encoder) { e.offset(1, 2, 1<<24) },
		"add x1, x2, #0x0":                                       func(e *encoder) { e.offset(1, 2, 0) },

		"ldp q1, q3, [x2,#1008]":                 twice(vector, 1008),
		"ldr q1, [x2,#1024]; ldr q3, [x2,#1040]": twice(vector, 1024),
		"ldur q1, [x2,#-16]; ldr q3, [x2]":       twice(vector, -16),
		"stp q1, q3, [x2]":                       twice(storing.of(mir.Vector, vectorSize), 0),
		"str w1, [x2,#4]; str w3, [x2,#20]":      twice(word, 4),
		"stur w1, [x2,#255]":                     func(e *encoder) { e.displaced(word, 1, 2, 255) },
		"ldr h1, [x2,#8190]":                     func(e *encoder) { e.displaced(loading.of(mir.Vector, 2), 1, 2, 8190) },
		"ldrb w1, [x2,x3]":                       func(e *encoder) { e.indexed(loading.of(mir.Scalar, 1), 1, 2, 3, 0) },
		"str w1, [x2,x3,lsl #2]":                 func(e *encoder) { e.indexed(word, 1, 2, 3, 2) },
		"prfm pldl1keep, [x2,#64]":               func(e *encoder) { e.displaced(prefetching, 0, 2, 64) },
		"prfm pstl1keep, [x2,#64]":               func(e *encoder) { e.displaced(prefetching, toStore, 2, 64) },
		"ld1 {v1.b}[12], [x2]":                   func(e *encoder) { e.encode(ld1Byte, 0, 1, 2, 0, element(3)) },
		"ld1 {v1.h}[2], [x2]":                    func(e *encoder) { e.encode(ld1Half, 0, 1, 2, 0, element(1)) },
		"st1 {v1.s}[2], [x2]":                    func(e *encoder) { e.encode(st1Word, 0, 1, 2, 0, element(2)) },

		"adr x1, .+0x18": func(e *encoder) { e.adr(1, 6) },
		"b .+0xc":        func(e *encoder) { e.skip(always, 3) },
		"b.ls .+0x8":     func(e *encoder) { e.skip(when(hi).negated(), 2) },
		"cbnz x1, .+0x8": func(e *encoder) { e.skip(whenZero(8, 1).negated(), 2) },
	} {
		if got := decode(emit); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNearDisplacementsFit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		access, disp := loading.of(mir.Vector, 1<<r.IntN(5)), int32(r.Uint32())>>r.IntN(32)<<r.IntN(5)
		near := access.near(disp)
		got := decode(func(e *encoder) { e.displaced(access, 1, 2, near) })
		if near != 0 && !strings.HasSuffix(got, fmt.Sprintf("[x2,#%d]", near)) {
			t.Errorf("the part %d of %d gives %q", near, disp, got)
		}
	}
}
