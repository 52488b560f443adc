package lower

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

// flow is a random structured control-flow graph, in the style of optimised
// modules: each block mixes its number into a hash that phis carry along.
type flow struct {
	rng    *rand.Rand
	blocks []*flowBlock
}

type flowBlock struct {
	id    int
	merge []*flowBlock // of a header: its merge block, and a loop's continue target
	next  []*flowBlock // chosen by the hash; a switch's default is first
	from  []*flowBlock

	isSwitch bool
	isLatch  bool // repeats while the count of blocks run is below flowFuel
}

const flowFuel = 60

func (f *flow) block() *flowBlock {
	b := &flowBlock{id: len(f.blocks)}
	f.blocks = append(f.blocks, b)
	return b
}

func (b *flowBlock) goTo(next ...*flowBlock) {
	b.next = next
	for _, n := range next {
		if len(n.from) == 0 || n.from[len(n.from)-1] != b {
			n.from = append(n.from, b)
		}
	}
}

// exits is where a construct may leave for; nil stands for a return.
type exits struct{ loop, inner []*flowBlock }

// fill makes a path from b to end.
func (f *flow) fill(b, end *flowBlock, out exits, depth int) {
	for range f.rng.IntN(3) {
		if depth > 0 {
			b = f.statement(b, out, depth-1)
		}
	}
	if ways := append(append([]*flowBlock{nil}, out.loop...), out.inner...); f.rng.IntN(6) == 0 {
		end = ways[f.rng.IntN(len(ways))]
	}
	if end != nil {
		b.goTo(end)
	}
}

func (f *flow) statement(b *flowBlock, out exits, depth int) (after *flowBlock) {
	after, x, y := f.block(), f.block(), f.block()
	b.merge = []*flowBlock{after}
	switch f.rng.IntN(5) {
	case 0:
		b.goTo(x, y)
		f.fill(x, after, out, depth)
		f.fill(y, after, out, depth)
	case 1: // the sides meet before the merge
		join := f.block()
		b.goTo(x, y)
		f.fill(x, join, out, depth)
		f.fill(y, join, out, depth)
		f.fill(join, after, out, depth)
	case 2: // a branch with no merge of its own
		b.goTo(x, after)
		ways := append(append([]*flowBlock{after}, out.loop...), out.inner...)
		x.goTo(y, ways[f.rng.IntN(len(ways))])
		f.rng.Shuffle(2, func(i, k int) { x.next[i], x.next[k] = x.next[k], x.next[i] })
		f.fill(y, after, out, depth)
	case 3:
		chain := []*flowBlock{x, y, f.block(), after}
		b.isSwitch = true
		b.goTo(append([]*flowBlock{chain[f.rng.IntN(4)]}, chain...)...)
		for i, c := range chain[:3] {
			f.fill(c, []*flowBlock{after, chain[i+1]}[f.rng.IntN(2)], exits{out.loop, []*flowBlock{after}}, depth)
		}
	default:
		latch := f.block()
		b.merge, x.merge, latch.isLatch = nil, []*flowBlock{after, latch}, true
		b.goTo(x)
		x.goTo([]*flowBlock{y, after}[:1+f.rng.IntN(2)]...)
		f.fill(y, latch, exits{loop: []*flowBlock{after, latch}}, depth)
		latch.goTo(x, after)
	}
	return after
}

func (f *flow) evaluate(hash uint32) uint32 {
	for b, count := f.blocks[0], 1; ; count++ {
		hash = hash*0x9e3779b1 + uint32(b.id)
		switch choice := int(hash >> 29); {
		case len(b.next) == 0:
			return hash
		case b.isSwitch:
			b = b.next[min(choice+1, len(b.next))%len(b.next)]
		case b.isLatch:
			b = b.next[truth(count >= flowFuel).Uint64()]
		default:
			b = b.next[int(truth(choice >= 4).Uint64())%len(b.next)]
		}
	}
}

func (b *flowBlock) assembly(text *strings.Builder) {
	line := func(format string, args ...any) {
		text.WriteString(strings.ReplaceAll(fmt.Sprintf(format, args...), "#", fmt.Sprint(b.id)) + "\n")
	}
	line("%%b# = OpLabel")
	hash, count := "%seed", "%c0"
	if len(b.from) == 1 { // used from afar, which may be outside the construct
		hash, count = fmt.Sprintf("%%hash%d", b.from[0].id), fmt.Sprintf("%%count%d", b.from[0].id)
	} else if len(b.from) > 1 {
		var hashes, counts string
		for _, p := range b.from {
			hashes, counts = hashes+fmt.Sprintf(" %%hash%d %%b%[1]d", p.id), counts+fmt.Sprintf(" %%count%d %%b%[1]d", p.id)
		}
		line("%%h# = OpPhi %%u32%s\n%%n# = OpPhi %%u32%s", hashes, counts)
		hash, count = "%h#", "%n#"
	}
	line("%%m# = OpIMul %%u32 %s %%golden\n%%hash# = OpIAdd %%u32 %%m# %%id#\n%%count# = OpIAdd %%u32 %s %%c1", hash, count)
	line("%%choice# = OpShiftRightLogical %%u32 %%hash# %%c29")
	if b.isLatch {
		line("%%cond# = OpULessThan %%bool %%count# %%fuel")
	} else {
		line("%%cond# = OpULessThan %%bool %%choice# %%c4")
	}
	if len(b.merge) == 1 {
		line("OpSelectionMerge %%b%d None", b.merge[0].id)
	} else if len(b.merge) == 2 {
		line("OpLoopMerge %%b%d %%b%d None", b.merge[0].id, b.merge[1].id)
	}
	switch len(b.next) {
	case 0:
		line("OpReturnValue %%hash#")
	case 1:
		line("OpBranch %%b%d", b.next[0].id)
	case 2:
		line("OpBranchConditional %%cond# %%b%d %%b%d", b.next[0].id, b.next[1].id)
	default:
		line("OpSwitch %%choice# %%b%d 0 %%b%d 1 %%b%d 2 %%b%d 3 %%b%d", b.next[0].id, b.next[1].id, b.next[2].id, b.next[3].id, b.next[4].id)
	}
}

// postorder puts the blocks that no path reaches first.
func (f *flow) postorder() (all []*flowBlock) {
	seen := map[*flowBlock]bool{}
	var visit func(order []*flowBlock, b *flowBlock) []*flowBlock
	visit = func(order []*flowBlock, b *flowBlock) []*flowBlock {
		if seen[b] {
			return order
		}
		seen[b] = true
		for _, next := range slices.Concat(b.merge, b.next) {
			order = visit(order, next)
		}
		return append(order, b)
	}
	for _, b := range f.blocks {
		all = append(visit(nil, b), all...)
	}
	return all
}

func (f *flow) sketch(lanes int) sketch {
	var text strings.Builder
	fmt.Fprintf(&text, "%%golden = OpConstant %%u32 0x9e3779b1\n%%c29 = OpConstant %%u32 29\n%%fuel = OpConstant %%u32 %d\n", flowFuel)
	for _, b := range f.blocks {
		fmt.Fprintf(&text, "%%id%d = OpConstant %%u32 %[1]d\n", b.id)
	}
	text.WriteString("%hasher = OpTypeFunction %u32 %u32\n%f = OpFunction %u32 None %hasher\n%seed = OpFunctionParameter %u32\n")
	for _, b := range slices.Backward(f.postorder()) {
		b.assembly(&text)
	}
	return sketch{size: lanes, globals: text.String() + "OpFunctionEnd",
		body: "%once = OpFunctionCall %u32 %f %i\n%r = OpFunctionCall %u32 %f %once\n" + write("r", "u32", "%i")}
}

func TestRandomControlFlow(t *testing.T) {
	const lanes = 48
	for seed := range uint64(150) {
		f := &flow{rng: rand.New(rand.NewPCG(seed, 3))}
		f.fill(f.statement(f.block(), exits{}, 2), nil, exits{}, 3)
		want := make([]uint64, lanes)
		for i := range want {
			want[i] = uint64(f.evaluate(f.evaluate(uint32(i))))
		}
		if f.sketch(lanes).expect(t, nil, want); t.Failed() {
			t.Fatalf("seed %d:\n%s", seed, f.sketch(lanes).globals)
		}
	}
}

func TestPhisSwapInParallel(t *testing.T) {
	sketch{size: 3, body: `
		OpBranch %loop
		%loop = OpLabel
		%a = OpPhi %u32 %c1 %entry %b %loop
		%b = OpPhi %u32 %c2 %entry %a %loop
		%n = OpPhi %u32 %c0 %entry %next %loop
		%next = OpIAdd %u32 %n %c1
		%again = OpULessThan %bool %n %i
		OpLoopMerge %done %loop None
		OpBranchConditional %again %loop %done
		%done = OpLabel
		` + write("a", "u32", "%i")}.expect(t, nil, []uint64{1, 2, 1})
}

func TestBlocksOnlyWhereNeeded(t *testing.T) {
	f := sketch{body: `
		OpBranch %loop
		%loop = OpLabel
		%n = OpPhi %u32 %c0 %entry %next %latch
		%again = OpULessThan %bool %n %i
		OpLoopMerge %done %latch None
		OpBranchConditional %again %body %done
		%body = OpLabel
		OpBranch %latch
		%latch = OpLabel
		%next = OpIAdd %u32 %n %c1
		OpBranch %loop
		%done = OpLabel`}.lower(t, false).Func
	if countOps(f, ir.OpBlock) != 0 || countOps(f, ir.OpRepeat) != 1 {
		t.Errorf("a plain loop became:\n%v", f)
	}
}

func TestVariablesStartAtZeroInEachCall(t *testing.T) {
	sketch{globals: `
		%p_u32 = OpTypePointer Function %u32
		%counter = OpTypeFunction %u32
		%f = OpFunction %u32 None %counter
		%start = OpLabel
		%v = OpVariable %p_u32 Function
		%old = OpLoad %u32 %v
		%new = OpIAdd %u32 %old %c1
		OpStore %v %new
		OpReturnValue %new
		OpFunctionEnd`, body: `
		OpBranch %loop
		%loop = OpLabel
		%n = OpPhi %u32 %c0 %entry %next %loop
		%r = OpFunctionCall %u32 %f
		` + write("r", "u32", "%n") + `
		%next = OpIAdd %u32 %n %c1
		%again = OpULessThan %bool %next %c3
		OpLoopMerge %done %loop None
		OpBranchConditional %again %loop %done
		%done = OpLabel`}.expect(t, nil, []uint64{1, 1, 1})
}
