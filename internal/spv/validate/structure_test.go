package validate_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/spirv"
)

// flowGenerator emits random structured control flow.
type flowGenerator struct {
	*rand.Rand
	b *spirv.Builder
	f *spirv.FunctionBuilder
}

// statements emits a few constructs, and perhaps ends by branching to one of exits.
func (g flowGenerator) statements(depth int, exits ...spirv.ID) {
	for range g.IntN(min(depth, 2) + 1) {
		g.construct(depth-1, exits)
	}
	if len(exits) > 0 && g.IntN(3) == 0 {
		g.f.Branch(exits[g.IntN(len(exits))])
	}
}

func (g flowGenerator) construct(depth int, exits []spirv.ID) {
	yes := g.b.ConstBool(true)
	inner := func() { g.statements(depth, exits...) }
	switch g.IntN(4) {
	case 0:
		g.f.If(yes, inner, nil)
	case 1:
		g.f.If(yes, inner, inner)
	case 2:
		g.f.Loop(func() spirv.ID { return yes },
			func(breakTo, continueTo spirv.ID) { g.statements(depth, breakTo, continueTo) },
			func() { g.statements(depth / 2) })
	default:
		merge, cases := g.b.NewID(), spirv.Words(g.b.NewID(), g.b.NewID(), g.b.NewID())
		g.f.Emit(spirv.OpSelectionMerge, 0, uint32(merge), 0)
		g.f.Emit(spirv.OpSwitch, 0, uint32(g.b.ConstUint(0)), cases[0], 1, cases[1], 2, cases[2])
		for _, label := range cases {
			g.f.Label(spirv.ID(label))
			g.statements(depth, merge)
		}
		g.f.Label(merge)
	}
}

// redirect makes one branch or merge instruction name a block near the one that it did.
func redirect(random *rand.Rand, m *spirv.Module) {
	var labels []spirv.ID
	var uses []*uint32
	for _, inst := range m.Instructions {
		if inst.Op == spirv.OpLabel {
			labels = append(labels, inst.Result)
		}
	}
	for _, inst := range m.Instructions {
		for i, id := range inst.IDs(nil) {
			if slices.Contains(labels, id) {
				uses = append(uses, &inst.Operands[i])
			}
		}
	}
	use := uses[random.IntN(len(uses))]
	near := slices.Index(labels, spirv.ID(*use)) + random.IntN(9) - 4
	*use = uint32(labels[min(max(near, 0), len(labels)-1)])
}

func TestControlFlowGetsPeersVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 2))
	for range *mutants {
		m := kernel(func(b *spirv.Builder, f *spirv.FunctionBuilder) { flowGenerator{random, b, f}.construct(2, nil) })
		if _, err := validate.Module(m, validate.Options{}); err != nil {
			t.Fatalf("structured control flow was refused: %v", err)
		}
		for range 1 + random.IntN(2) {
			redirect(random, m)
		}
		_, ours := validate.Module(m, validate.Options{})
		if theirs := peerVerdict(t, m, "spv1.3"); (ours == nil) != (theirs == "") {
			text, _ := spirv.Disassemble(m, spirv.DisassembleOptions{})
			t.Errorf("we say %v, and spirv-val says %q, of\n%s", ours, theirs, text)
		}
	}
}
