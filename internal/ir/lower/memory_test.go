package lower

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// messages returns the checks that failed, with their values.
func (o outcome) messages() (all []string) {
	for _, f := range o.faults {
		text := "access"
		if f.Instr.Op == ir.OpCheck {
			text = o.Func.Checks[f.Instr.Imm].Message
			for i, v := range f.Values {
				text = strings.NewReplacer(fmt.Sprintf("{%d}", i), fmt.Sprint(v), fmt.Sprintf("{%d:s}", i), fmt.Sprint(int32(v))).Replace(text)
			}
		}
		all = append(all, fmt.Sprintf("%s: %s", f.Kind, text))
	}
	return all
}

func (s sketch) expectFindings(t *testing.T, in []uint64, want ...string) {
	t.Helper()
	if got := s.dispatch(t, true, in, 8).messages(); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

// grid stores 1 in tile[x][y] of a uint[3][4], and writes tile[0][0].
func grid(class string) sketch {
	s := eachLane(1, "u64", "u32", `
		%cell = OpAccessChain %p_cell %tile %x %y
		OpStore %cell %c1
		%corner = OpAccessChain %p_cell %tile %c0 %c0
		%r = OpLoad %u32 %corner`)
	s.head = `OpName %tile "tile"`
	s.globals = strings.ReplaceAll(`
		%row = OpTypeArray %u32 %c4
		%rows = OpTypeArray %row %c3
		%p_rows = OpTypePointer CLASS %rows
		%p_cell = OpTypePointer CLASS %u32
		%tile = OpVariable %p_rows CLASS`, "CLASS", class)
	return s
}

func TestWildIndicesDoNotWrap(t *testing.T) {
	for _, class := range []string{"Workgroup", "Private"} {
		grid(class).expect(t, []uint64{0, 0, 0}, []uint64{1})
		for _, wild := range [][2]uint64{{1 << 28, 0}, {0, 1 << 30}, {1 << 32, 0}, {0, 1 << 62}, {1, 1<<64 - 4}, {1 << 27, 1 << 29}} {
			o := grid(class).dispatch(t, false, []uint64{wild[0], wild[1], 0}, 1)
			if o.out[0] != 0 || len(o.faults) != 1 || o.faults[0].Kind != diag.OutOfBounds {
				t.Errorf("%s tile%#x: wrote %d, with faults %q", class, wild, o.out[0], o.messages())
			}
		}
	}
}

func TestEachIndexIsCheckedAgainstItsOwnArray(t *testing.T) {
	grid("Workgroup").expectFindings(t, []uint64{2, 3, 0})
	grid("Workgroup").expectFindings(t, []uint64{1, 4, 0}, "out-of-bounds: index 4 is outside tile[1], whose length is 4")
	grid("Private").expectFindings(t, []uint64{1<<64 - 1, 0, 0}, "out-of-bounds: access", "out-of-bounds: index -1 is outside tile, whose length is 3")
	formed := grid("Workgroup")
	formed.body = strings.Replace(formed.body, "OpStore %cell %c1", "", 1)
	formed.expectFindings(t, []uint64{9, 9, 0})
}

func TestUndefinedDivisionsAreReported(t *testing.T) {
	s := eachLane(1, "u16", "u16", "%r = OpSDiv %u16 %x %y")
	s.expectFindings(t, []uint64{0x8000, 1, 0})
	s.expectFindings(t, []uint64{1, 0, 0}, "undefined-result: integer division by zero")
	s.expectFindings(t, []uint64{0x8000, 0xffff, 0}, "undefined-result: integer division overflows: the least 16-bit integer is divided by -1")
}

// matrices binds %in once more, as a block with a row-major matrix of 2 columns and 3 rows.
var matrices = sketch{head: `
	OpName %m "m"
	OpMemberName %holder 1 "turn"
	OpMemberName %holder 2 "tail"
	OpDecorate %holder Block
	OpMemberDecorate %holder 0 Offset 48
	OpMemberDecorate %holder 1 Offset 0
	OpMemberDecorate %holder 1 RowMajor
	OpMemberDecorate %holder 1 MatrixStride 16
	OpMemberDecorate %holder 2 Offset 56
	OpDecorate %m DescriptorSet 0
	OpDecorate %m Binding 0`, globals: `
	%f64x2 = OpTypeVector %f64 2
	%f64x3 = OpTypeVector %f64 3
	%mat = OpTypeMatrix %f64x3 2
	%tam = OpTypeMatrix %f64x2 3
	%square = OpTypeMatrix %f64x2 2
	%holder = OpTypeStruct %u32 %mat %words
	%p_holder = OpTypePointer StorageBuffer %holder
	%p_mat = OpTypePointer StorageBuffer %mat
	%p_f64 = OpTypePointer StorageBuffer %f64
	%m = OpVariable %p_holder StorageBuffer`, body: `
	%whole = OpAccessChain %p_mat %m %c1
	%a = OpLoad %mat %whole
	%turned = OpTranspose %tam %a
	%gram = OpMatrixTimesMatrix %square %turned %a
	%r0 = OpCompositeExtract %f64 %gram 0 1
	%column = OpCompositeExtract %f64x3 %a 1
	%left = OpVectorTimesMatrix %f64x2 %column %a
	%right = OpMatrixTimesVector %f64x3 %a %left
	%outer = OpOuterProduct %mat %right %left
	%r1 = OpCompositeExtract %f64 %outer 1 2
	%one = OpAccessChain %p_f64 %whole %i %c2
	%r2 = OpLoad %f64 %one
	%r3 = OpArrayLength %u32 %m 2
	` + write("r0", "f64", "%c0") + write("r1", "f64", "%c1") + write("r2", "f64", "%c2") + write("r3", "u32", "%c3")}

func floats64(xs ...float64) (bits []uint64) {
	for _, x := range xs {
		bits = append(bits, math.Float64bits(x))
	}
	return bits
}

func TestMatrices(t *testing.T) {
	matrices.expect(t, floats64(1, 2, 3, 4, 5, 6, 0, 0, 0), append(floats64(44, (5*44+6*56)*56, 5), 2))
	if got := matrices.run(t, floats64(1, 2, 3, 4, 5, 6), 4)[3]; got != 0 {
		t.Errorf("an array that starts past its buffer has length %d", got)
	}
}

func TestElementNames(t *testing.T) {
	r := matrices.lower(t, true)
	for address, want := range map[uint64]string{0: "m.turn[0].x", 24: "m.turn[1].y", 33: "m.turn[0].z", 48: "m.0", 80: "m.tail[3]"} {
		if got := r.Element(0, r.Bindings[0].Region, address); got != want {
			t.Errorf("byte %d is %s, want %s", address, got, want)
		}
	}
	r = grid("Workgroup").lower(t, true)
	tile := slices.IndexFunc(r.Func.Regions, func(r ir.Region) bool { return r.Space == ir.Workgroup })
	if got := r.Element(0, ir.RegionID(tile), 44); got != "tile[2][3]" {
		t.Errorf("byte 44 is %s, want tile[2][3]", got)
	}
}

func TestDeviceAddresses(t *testing.T) {
	s := eachLane(1, "u64", "u64", `
		%base = OpConvertUToPtr %p_far %x
		%moved = OpPtrAccessChain %p_far %base %y
		%r = OpLoad %u64 %moved Aligned 8`)
	s.head, s.globals = "OpDecorate %p_far ArrayStride 8", "%p_far = OpTypePointer PhysicalStorageBuffer %u64"
	second, _ := binary.Append(nil, binary.LittleEndian, []uint64{10, 11, 12})
	s.addressed = [][]byte{make([]byte, 8), second}
	s.expect(t, []uint64{DeviceAddress(1), 2, 0}, []uint64{12})
	s.expect(t, []uint64{DeviceAddress(1) + 16, 1<<64 - 1, 0}, []uint64{11})
	for _, forged := range []uint64{0, 3 << 32, 4 << 32, 1 << 63, 1<<64 - 1<<32, 1<<64 - 2<<32, 1<<64 - 3<<32} {
		s.expect(t, []uint64{forged, 0, 7}, []uint64{0})
	}
	s.expectFindings(t, []uint64{DeviceAddress(1), 2, 0})
	s.expectFindings(t, []uint64{DeviceAddress(1), 3, 0}, "out-of-bounds: access")
	s.expectFindings(t, []uint64{0, 1, 0}, "invalid-pointer: a null device address is followed, at offset 8")
	s.expectFindings(t, []uint64{DeviceAddress(2), 0, 0},
		"invalid-pointer: a device address is followed that is in no buffer: its high word is 1073741826 and its low word 0")
	s.expectFindings(t, []uint64{DeviceAddress(1) + 4, 0, 0},
		"invalid-pointer: a device address is followed at offset 4 of its buffer, which is not a multiple of 8")
}

func TestVariablePointers(t *testing.T) {
	s := eachLane(1, "u32", "u64", `
		%last = OpAccessChain %p_word %in %c0 %c4
		%wanted = OpINotEqual %bool %x %c0
		%chosen = OpSelect %p_word %wanted %last %null
		OpStore %slot %chosen
		%kept = OpLoad %p_word %slot
		%moved = OpPtrAccessChain %p_word %kept %y
		%apart = OpPtrDiff %u64 %moved %last
		%found = OpLoad %u64 %moved
		%r = OpIMul %u64 %found %apart`)
	s.head = "OpDecorate %p_word ArrayStride 8"
	s.globals, s.locals = "%null = OpConstantNull %p_word\n%p_slot = OpTypePointer Function %p_word", "%slot = OpVariable %p_slot Function"
	s.expect(t, []uint64{1, 1<<32 - 1, 0, 30, 40}, []uint64{1<<64 - 30})
	s.expectFindings(t, []uint64{0, 0, 0, 0, 0}, "invalid-pointer: a null pointer is followed")
}

func TestBigValues(t *testing.T) {
	s := eachLane(2, "u32", "u64", `
		%cell = OpAccessChain %p_cell %v %x
		OpStore %cell %y_word
		%before = OpLoad %long %v
		OpStore %cell %z_word
		%first = OpIEqual %bool %i %c0
		%either = OpSelect %long %first %before %zeros
		%once = OpFunctionCall %long %mark %either %z_word
		%twice = OpFunctionCall %long %mark %zeros %x_word
		%both = OpCompositeConstruct %pair %once %twice
		%a = OpCompositeExtract %u64 %both 0 999
		%b = OpCompositeExtract %u64 %both 0 7
		%c = OpCompositeExtract %u64 %both 1 7
		%ab = OpIAdd %u64 %a %b
		%r = OpIAdd %u64 %ab %c`)
	s.locals, s.globals = "%v = OpVariable %p_long Function", `
		%c1000 = OpConstant %u32 1000
		%long = OpTypeArray %u64 %c1000
		%pair = OpTypeStruct %long %long
		%zeros = OpConstantNull %long
		%p_long = OpTypePointer Function %long
		%p_cell = OpTypePointer Function %u64
		%marker = OpTypeFunction %long %long %u64
		%mark = OpFunction %long None %marker
		%old = OpFunctionParameter %long
		%with = OpFunctionParameter %u64
		%start = OpLabel
		%new = OpCompositeInsert %long %with %old 7
		OpReturnValue %new
		OpFunctionEnd`
	s.expect(t, []uint64{999, 1 << 40, 5000, 999, 1, 6000}, []uint64{1<<40 + 5999, 6999})
	if n := s.lower(t, false).Func.NumValues(); n > 500 {
		t.Errorf("copies of a long array took %d values", n)
	}
}

func TestLongChainsOfInsertions(t *testing.T) {
	const n = 2000
	var code strings.Builder
	for i := range n {
		fmt.Fprintf(&code, "%%n%d = OpIAdd %%u32 %%n%d %%c1\n%%a%[1]d = OpCompositeInsert %%grid %%n%[1]d %%a%[2]d %d %d\n", i+1, i, i%2, i/2)
	}
	s := eachLane(1, "u32", "u32", "%n0 = OpCopyObject %u32 %c0\n"+code.String()+
		"OpStore %v %a2000\n%cell = OpAccessChain %p_cell %v %x %y\n%r = OpLoad %u32 %cell")
	s.locals, s.globals = "%v = OpVariable %p_grid Function", `
		%c1000 = OpConstant %u32 1000
		%row = OpTypeArray %u32 %c1000
		%grid = OpTypeArray %row %c2
		%a0 = OpUndef %grid
		%p_grid = OpTypePointer Function %grid
		%p_cell = OpTypePointer Function %u32`
	for _, i := range []uint64{0, 255, 256, n - 1} {
		s.expect(t, []uint64{i % 2, i / 2, 0}, []uint64{i + 1})
	}
}

func TestConstantTables(t *testing.T) {
	const lookUp = "%cell = OpAccessChain %p_cell %v %x\n%r = OpLoad %u32 %cell\n"
	for name, test := range map[string]struct {
		initial, code string
		table         bool
		want          uint64
	}{
		"initialised":  {"%squares", lookUp, true, 4},
		"stored once":  {"", "OpStore %v %squares\n" + lookUp, true, 4},
		"stored late":  {"", lookUp + "OpStore %v %squares", false, 0},
		"then changed": {"%squares", "%two = OpAccessChain %p_cell %v %c2\nOpStore %two %c3\n" + lookUp, false, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := eachLane(1, "u32", "u32", test.code)
			s.locals, s.globals = "%v = OpVariable %p_three Function "+test.initial, `
				%three = OpTypeArray %u32 %c3
				%squares = OpConstantComposite %three %c0 %c1 %c4
				%p_three = OpTypePointer Function %three
				%p_cell = OpTypePointer Function %u32`
			s.expect(t, []uint64{2, 0, 0}, []uint64{test.want})
			if got := slices.ContainsFunc(s.lower(t, false).Func.Regions, func(r ir.Region) bool { return r.Data != nil }); got != test.table {
				t.Errorf("has a table: %v", got)
			}
		})
	}
}

func TestAtomics(t *testing.T) {
	const lanes = 4
	integers, floats := []uint64{5, 1<<64 - 3, 9, 2}, floats64(1.5, math.NaN(), -4, 8)
	for code, test := range map[string]struct {
		in   []uint64
		want uint64
	}{
		"OpAtomicIAdd %u64 %p %c1 %c0 %x":                     {integers, 13},
		"OpAtomicISub %u64 %p %c1 %c0 %x":                     {integers, 1<<64 - 13},
		"OpAtomicIIncrement %u64 %p %c1 %c0":                  {integers, lanes},
		"OpAtomicIDecrement %u64 %p %c1 %c0":                  {integers, 1<<64 - lanes},
		"OpAtomicSMin %u64 %p %c1 %c0 %x":                     {integers, 1<<64 - 3},
		"OpAtomicSMax %u64 %p %c1 %c0 %x":                     {integers, 9},
		"OpAtomicUMax %u64 %p %c1 %c0 %x":                     {integers, 1<<64 - 3},
		"OpAtomicXor %u64 %p %c1 %c0 %x":                      {integers, 5 ^ (1<<64 - 3) ^ 9 ^ 2},
		"OpAtomicCompareExchange %u64 %p %c1 %c0 %c0 %one %x": {[]uint64{7, 7, 0, 7}, 1},
		"OpAtomicFAddEXT %f64 %p %c1 %c0 %x":                  {floats64(1, 2, 3, 4), math.Float64bits(10)},
		"OpAtomicFMinEXT %f64 %p %c1 %c0 %x":                  {floats, math.Float64bits(-4)},
		"OpAtomicFMaxEXT %f64 %p %c1 %c0 %x":                  {floats, math.Float64bits(8)},
	} {
		t.Run(code, func(t *testing.T) {
			typ := strings.Fields(code)[1][1:]
			sketch{size: lanes,
				globals: "%one = OpConstant %u64 1\n%sync = OpConstant %u32 0x108\n%p_total = OpTypePointer Workgroup %" + typ + "\n%p = OpVariable %p_total Workgroup",
				body: read("x", typ, "%i") + "%old = " + code + "\nOpControlBarrier %c2 %c2 %sync\n" +
					"%r = OpAtomicLoad %" + typ + " %p %c2 %c0\n" + write("r", typ, "%c0"),
			}.expect(t, test.in, []uint64{test.want})
		})
	}
}
