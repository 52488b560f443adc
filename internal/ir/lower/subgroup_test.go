package lower

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
)

// subgroupLanes leaves the last subgroup partly empty at every size.
const subgroupLanes = 203

var subgroupSizes = []uint32{4, 32, 128}

func takesPart(i int) bool { return i < subgroupLanes && i%7 != 0 && i%5 != 3 }

// inSubgroups runs code, which makes %r of %x, in the invocations that take part. It
// compares each result with want of the invocation and of the start of its subgroup.
func inSubgroups(t *testing.T, size uint32, from, to, code string, x func(i int) uint64, want func(i, start int) uint64) {
	t.Helper()
	var in []uint64
	for i := range subgroupLanes {
		in = append(in, x(i), truth(takesPart(i)).Uint64())
	}
	code = strings.NewReplacer("%T", "%"+from, "%subgroup", "%c3").Replace(code)
	s := sketch{size: subgroupLanes, subgroup: size, body: "%i0 = OpIMul %u32 %i %c2\n%i1 = OpIAdd %u32 %i0 %c1\n" +
		read("x", from, "%i0") + read("part", "u32", "%i1") +
		"%go = OpINotEqual %bool %part %c0\nOpSelectionMerge %end None\nOpBranchConditional %go %then %end\n%then = OpLabel\n" +
		code + "\n" + write("r", to, "%i") + "OpBranch %end\n%end = OpLabel"}
	for i, got := range s.run(t, in, subgroupLanes) {
		if !takesPart(i) {
			continue
		}
		if want := want(i, i&-int(size)); got != want {
			t.Errorf("%s\nat size %d, invocation %d got %#x, want %#x", code, size, i, got, want)
			return
		}
	}
}

func partakers(from, to int) (lanes []int) {
	for i := from; i < to; i++ {
		if takesPart(i) {
			lanes = append(lanes, i)
		}
	}
	return lanes
}

// eachForm tries an arithmetic instruction as a reduction, both scans and a clustered reduction.
func eachForm(t *testing.T, op, typ string, x func(i int) uint64, fold func(lanes []int) uint64) {
	t.Helper()
	for k, form := range []string{"Reduce %x", "InclusiveScan %x", "ExclusiveScan %x", "ClusteredReduce %x %c2"} {
		for _, size := range subgroupSizes {
			inSubgroups(t, size, typ, typ, "%r = OpGroupNonUniform"+op+" %T %subgroup "+form, x, func(i, start int) uint64 {
				span := [][2]int{{start, start + int(size)}, {start, i + 1}, {start, i}, {i &^ 1, i | 1 + 1}}[k]
				return fold(partakers(span[0], span[1]))
			})
		}
	}
}

func TestSubgroupIntegerArithmetic(t *testing.T) {
	for _, width := range []uint{8, 32, 64} {
		top := uint64(1) << (width - 1)
		all := 2*top - 1
		x := func(i int) uint64 { return (uint64(i)*0x9e3779b97f4a7c15>>3 | 1 | uint64(i&4)*top/4) & all }
		for op, rule := range map[string]struct {
			identity uint64
			combine  func(a, b uint64) uint64
		}{
			"IAdd":       {0, func(a, b uint64) uint64 { return a + b }},
			"IMul":       {1, func(a, b uint64) uint64 { return a * b }},
			"UMin":       {all, func(a, b uint64) uint64 { return min(a, b) }},
			"UMax":       {0, func(a, b uint64) uint64 { return max(a, b) }},
			"SMin":       {top - 1, func(a, b uint64) uint64 { return min(a^top, b^top) ^ top }},
			"SMax":       {top, func(a, b uint64) uint64 { return max(a^top, b^top) ^ top }},
			"BitwiseAnd": {all, func(a, b uint64) uint64 { return a & b }},
			"BitwiseOr":  {0, func(a, b uint64) uint64 { return a | b }},
			"BitwiseXor": {0, func(a, b uint64) uint64 { return a ^ b }},
		} {
			eachForm(t, op, fmt.Sprint("u", width), x, func(lanes []int) uint64 {
				total := rule.identity
				for _, i := range lanes {
					total = rule.combine(total, x(i)) & all
				}
				return total
			})
		}
	}
}

func TestSubgroupFloatArithmetic(t *testing.T) {
	for _, f := range []floatFormat{16, 32, 64} {
		known := map[float64]uint64{math.Inf(1): f.inf(), math.Inf(-1): f.inf() | f.sign()}
		encode := func(x float64) uint64 {
			if math.IsNaN(x) {
				return f.inf() | f.inf()>>1
			}
			if _, ok := known[x]; !ok {
				known[x] = f.round(new(big.Rat).SetFloat64(x), "RTE")
			}
			return known[x]
		}
		// Sums and products of these are exact in any order.
		for op, rule := range map[string]struct {
			values   []float64
			identity float64
			combine  func(a, b float64) float64
		}{
			"FAdd": {[]float64{1, -3, 2.5}, 0, func(a, b float64) float64 { return a + b }},
			"FMul": {[]float64{2, -0.5, 1}, 1, func(a, b float64) float64 { return a * b }},
			"FMin": {[]float64{3, 2, math.NaN(), -1, 5, -4}, math.Inf(1), math.Min},
			"FMax": {[]float64{-3, -2, math.NaN(), 1, -5, 4}, math.Inf(-1), math.Max},
		} {
			x := func(i int) float64 { return rule.values[i%len(rule.values)] }
			eachForm(t, op, f.name(), func(i int) uint64 { return encode(x(i)) }, func(lanes []int) uint64 {
				total := rule.identity
				for _, i := range lanes {
					if !math.IsNaN(x(i)) {
						total = rule.combine(total, x(i))
					}
				}
				return encode(total)
			})
		}
	}
}

func TestSubgroupExchanges(t *testing.T) {
	x := func(i int) uint64 { return uint64(i+1) * 0x1_0000_0003 }
	for _, size := range subgroupSizes {
		n := int(size)
		for code, source := range map[string]func(lane, start int) int{
			"Broadcast %T %subgroup %x %c2":     func(int, int) int { return 2 },
			"BroadcastFirst %T %subgroup %x":    func(_, start int) int { return partakers(start, start+n)[0] - start },
			"Shuffle %T %subgroup %x %c1":       func(int, int) int { return 1 },
			"ShuffleXor %T %subgroup %x %c4":    func(lane, _ int) int { return lane ^ 4 },
			"ShuffleUp %T %subgroup %x %c2":     func(lane, _ int) int { return lane - 2 },
			"ShuffleDown %T %subgroup %x %c3":   func(lane, _ int) int { return lane + 3 },
			"RotateKHR %T %subgroup %x %c3":     func(lane, _ int) int { return (lane + 3) % n },
			"RotateKHR %T %subgroup %x %c1 %c2": func(lane, _ int) int { return lane ^ 1 },
			"QuadBroadcast %T %subgroup %x %c2": func(lane, _ int) int { return lane&^3 + 2 },
			"QuadSwap %T %subgroup %x %c0":      func(lane, _ int) int { return lane ^ 1 },
			"QuadSwap %T %subgroup %x %c2":      func(lane, _ int) int { return lane ^ 3 },
		} {
			inSubgroups(t, size, "u64", "u64", "%r = OpGroupNonUniform"+code, x, func(i, start int) uint64 {
				if from := source(i-start, start); from >= 0 && from < n && takesPart(start+from) {
					return x(start + from)
				}
				return 0
			})
		}
	}
}

func TestSubgroupVotesAndBallots(t *testing.T) {
	x := func(i int) uint64 { return truth(i%3 == 0 && i > 40 || i > 150).Uint64() }
	voters := func(from, to int) []int {
		return slices.DeleteFunc(partakers(from, to), func(i int) bool { return x(i) == 0 })
	}
	const vote = "%yes = OpINotEqual %bool %x %c0\n%ballot = OpGroupNonUniformBallot %u32x4 %subgroup %yes\n%r = OpGroupNonUniform"
	for _, size := range subgroupSizes {
		n := int(size)
		for code, want := range map[string]func(i, start int) bool{
			"Elect %bool %subgroup":                         func(i, s int) bool { return i == partakers(s, s+n)[0] },
			"Any %bool %subgroup %yes":                      func(_, s int) bool { return len(voters(s, s+n)) > 0 },
			"All %bool %subgroup %yes":                      func(_, s int) bool { return len(voters(s, s+n)) == len(partakers(s, s+n)) },
			"AllEqual %bool %subgroup %x":                   func(_, s int) bool { return len(voters(s, s+n))%len(partakers(s, s+n)) == 0 },
			"LogicalXor %bool %subgroup InclusiveScan %yes": func(i, s int) bool { return len(voters(s, i+1))%2 == 1 },
			"LogicalAnd %bool %subgroup ExclusiveScan %yes": func(i, s int) bool { return len(voters(s, i)) == len(partakers(s, i)) },
			"InverseBallot %bool %subgroup %ballot":         func(i, _ int) bool { return x(i) != 0 },
			"BallotBitExtract %bool %subgroup %ballot %c2":  func(_, s int) bool { return len(voters(s+2, s+3)) > 0 },
		} {
			inSubgroups(t, size, "u32", "bool", vote+code, x, func(i, start int) uint64 { return truth(want(i, start)).Uint64() })
		}
		for code, want := range map[string]func(i, start int) int{
			"BallotBitCount %u32 %subgroup Reduce %ballot":        func(_, s int) int { return len(voters(s, s+n)) },
			"BallotBitCount %u32 %subgroup InclusiveScan %ballot": func(i, s int) int { return len(voters(s, i+1)) },
			"BallotBitCount %u32 %subgroup ExclusiveScan %ballot": func(i, s int) int { return len(voters(s, i)) },
			"BallotFindLSB %u32 %subgroup %ballot":                func(_, s int) int { return append(voters(s, s+n), s-1)[0] - s },
			"BallotFindMSB %u32 %subgroup %ballot":                func(_, s int) int { return slices.Max(append(voters(s, s+n), s-1)) - s },
		} {
			inSubgroups(t, size, "u32", "u32", vote+code, x, func(i, start int) uint64 { return uint64(uint32(want(i, start))) })
		}
	}
}
