package lower

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/x448/float16"
)

const untypedGlobals = `
	%p_any = OpTypeUntypedPointerKHR StorageBuffer
	%p_u32 = OpTypePointer StorageBuffer %u32
	%halves = OpTypeRuntimeArray %u16
	%view = OpTypeStruct %halves
	%c8 = OpConstant %u32 8
`

const untypedHead = "OpDecorate %halves ArrayStride 2\nOpMemberDecorate %view 0 Offset 2\nOpDecorate %p_any ArrayStride 4"

func TestUntypedPointersReinterpret(t *testing.T) {
	in := []uint64{0x8877665544332211, 0xffeeddccbbaa9900}
	for body, want := range map[string]uint64{
		"%p = OpUntypedAccessChainKHR %p_any %view %in %c0 %c1\n%r = OpLoad %u32 %p":          0x88776655,
		"%r = OpUntypedArrayLengthKHR %u32 %view %in 0":                                       7,
		"%p = OpRawAccessChainNV %p_u32 %in %c8 %c1 %c4\n%r = OpLoad %u32 %p Aligned 4":       0xffeeddcc,
		"%p = OpUntypedAccessChainKHR %p_any %u32 %in\n%r = OpAtomicIAdd %u32 %p %c1 %c0 %c1": 0x44332211,
		`%p = OpUntypedAccessChainKHR %p_any %block %in %c0 %c0
		 %q = OpUntypedPtrAccessChainKHR %p_any %u32 %p %c2
		 %either = OpSelect %p_any %true %q %p
		 %r = OpLoad %u32 %either`: 0xbbaa9900,
		`%p = OpUntypedAccessChainKHR %p_any %block %in %c0 %c0
		 %q = OpUntypedPtrAccessChainKHR %p_any %u32 %p %c3
		 %r = OpPtrDiff %u32 %q %p`: 12,
	} {
		sketch{head: untypedHead, globals: untypedGlobals, body: body + "\n" + write("r", "u32", "%c0")}.expect(t, in, []uint64{want})
	}
}

func TestSizedCopy(t *testing.T) {
	s := sketch{head: untypedHead, globals: untypedGlobals, body: read("n", "u32", "%c0") +
		"%from = OpAccessChain %p_word %in %c0 %c1\nOpCopyMemorySized %out %from %n"}
	for n, want := range map[uint64][]uint64{0: {0, 0}, 3: {0x332211, 0}, 9: {0x8877665544332211, 0x99}} {
		s.expect(t, []uint64{n, 0x8877665544332211, 0xaa99}, want)
	}
}

func TestDerivatives(t *testing.T) {
	// Each invocation has the square of its index, in a workgroup of four by two.
	for mode, byOp := range map[string]map[string][]float32{
		"Linear": {"OpDPdxFine": {1, 1, 5, 5, 9, 9, 13, 13}, "OpDPdyFine": {4, 8, 4, 8, 20, 24, 20, 24}},
		"Quads": {
			"OpDPdx": {1, 1, 5, 5, 9, 9, 13, 13}, "OpDPdy": {16, 24, 32, 40, 16, 24, 32, 40},
			"OpDPdxCoarse": {1, 1, 5, 5, 1, 1, 5, 5}, "OpFwidthCoarse": {17, 17, 37, 37, 17, 17, 37, 37},
		},
	} {
		for op, floats := range byOp {
			var want []uint64
			for _, x := range floats {
				want = append(want, uint64(math.Float32bits(x)))
			}
			sketch{
				head:    "OpExecutionMode %main DerivativeGroup" + mode + "KHR\nOpDecorate %size BuiltIn WorkgroupSize",
				globals: "%u32x3 = OpTypeVector %u32 3\n%size = OpConstantComposite %u32x3 %c4 %c2 %c1", subgroup: 4,
				body: "%square = OpIMul %u32 %i %i\n%x = OpConvertUToF %f32 %square\n%r = " + op + " %f32 %x\n" + write("r", "f32", "%i"),
			}.expect(t, nil, want)
		}
	}
}

func TestSquaresAreNamedAsTheShaderSeesThem(t *testing.T) {
	s := sketch{
		head: "OpExecutionMode %main DerivativeGroupQuadsKHR\nOpDecorate %size BuiltIn WorkgroupSize\nOpDecorate %lane BuiltIn SubgroupLocalInvocationId",
		globals: `%u32x3 = OpTypeVector %u32 3
			%c6 = OpConstant %u32 6
			%size = OpConstantComposite %u32x3 %c6 %c4 %c2
			%lane = OpVariable %p_index Input`,
		subgroup: 64, body: "%at = OpLoad %u32 %lane\n" + write("i", "u32", "%at"),
	}
	f := s.lower(t, false).Func
	for lane, index := range s.run(t, nil, 48) {
		if id := f.LocalID(uint32(lane)); uint64(id[0]+6*id[1]+24*id[2]) != index || int(id[0]%2+id[1]%2*2) != lane%4 {
			t.Errorf("lane %d has the index %d and the ID %v", lane, index, id)
		}
	}
}

func TestClockRepeats(t *testing.T) {
	sketch{size: 2, body: `
		%first = OpIEqual %bool %i %c0
		OpSelectionMerge %met None
		OpBranchConditional %first %early %met
		%early = OpLabel
		%then = OpReadClockKHR %u64 %c3
		OpBranch %met
		%met = OpLabel
		%now = OpReadClockKHR %u64 %c3
		` + write("now", "u64", "%i")}.expect(t, nil, []uint64{2000, 2000})
}

func TestHalfAtomicsLeaveTheirNeighbours(t *testing.T) {
	halves := func(xs ...float32) (word uint64) {
		for i, x := range xs {
			word |= uint64(float16.Fromfloat32(x).Bits()) << (16 * i)
		}
		return word
	}
	for body, want := range map[string]uint64{
		"%old = OpAtomicFAddEXT %f16 %p %c1 %c0 %x":                                                     halves(0, 780),
		"%old = OpAtomicFMaxEXT %f16 %p %c1 %c0 %x":                                                     halves(0, 39),
		"%old = OpAtomicExchange %f16 %p %c1 %c0 %two":                                                  halves(0, 2),
		"%v = OpCompositeConstruct %f16x4 %x %two %two %x\n%old = OpAtomicFAddEXT %f16x4 %q %c1 %c0 %v": halves(780, 80, 80, 780),
	} {
		sketch{size: 40, head: untypedHead, globals: untypedGlobals + "%f16x4 = OpTypeVector %f16 4\n%two = OpConstant %f16 2", body: `
			%x = OpConvertUToF %f16 %i
			%p = OpUntypedAccessChainKHR %p_any %view %out %c0 %c0
			%q = OpUntypedAccessChainKHR %p_any %view %out
			` + body}.expect(t, nil, []uint64{want})
	}
}

func TestLongVectors(t *testing.T) {
	for _, n := range []uint64{1, 5, 300} {
		s := sketch{size: 2, globals: "%n = OpConstant %u32 " + fmt.Sprint(n) + `
			%long = OpTypeVectorIdEXT %u32 %n
			%both = OpTypeStruct %long %long
			%p_long = OpTypePointer Function %long
			%p_part = OpTypePointer Function %u32`,
			locals: "%v = OpVariable %p_long Function", body: `
			%last = OpISub %u32 %n %c1
			%threes = OpCompositeConstructReplicateEXT %long %c3
			%changed = OpVectorInsertDynamic %long %threes %i %last
			%sums = OpIAddCarry %both %changed %threes
			%sum = OpCompositeExtract %long %sums 0
			OpStore %v %sum
			%p = OpAccessChain %p_part %v %last
			%r = OpLoad %u32 %p
			` + write("r", "u32", "%i")}
		s.expect(t, nil, []uint64{3, 4})
	}
}

func TestRawChainsStayInTheirBuffer(t *testing.T) {
	s := sketch{head: untypedHead, globals: untypedGlobals, body: read("n", "u32", "%c0") +
		"%p = OpRawAccessChainNV %p_u32 %in %c8 %n %c4\n%r = OpLoad %u32 %p Aligned 4\n" + write("r", "u32", "%c0")}
	for _, index := range []uint64{1, 1 << 29} {
		o := s.dispatch(t, true, []uint64{7<<32 | index}, 1)
		if got := fmt.Sprint(o.messages()); !slices.Equal(o.out, []uint64{0}) || !strings.Contains(got, "out-of-bounds") {
			t.Errorf("index %d gives %v and %s", index, o.out, got)
		}
	}
}

func TestRobustRawChainsMayStray(t *testing.T) {
	for _, operand := range []string{"RobustnessPerComponentNV", "RobustnessPerElementNV"} {
		s := sketch{head: untypedHead, globals: untypedGlobals, body: read("n", "u32", "%c0") +
			"%p = OpRawAccessChainNV %p_u32 %in %c8 %n %c4 " + operand + "\n%r = OpLoad %u32 %p Aligned 4\nOpStore %p %c1 Aligned 4\n" + write("r", "u32", "%c0")}
		if o := s.dispatch(t, true, []uint64{7<<32 | 1}, 1); !slices.Equal(o.out, []uint64{0}) || len(o.messages()) > 0 {
			t.Errorf("%s gives %v and %s", operand, o.out, o.messages())
		}
	}
}
