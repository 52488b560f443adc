package randprog

import (
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// Mutate returns a copy of m with one instruction dropped, moved or changed.
// It changes whole operands, mostly for others of their sort, so that many
// mutants of a valid module are valid too. They may do anything when they run.
func Mutate(rng *rand.Rand, m *spirv.Module) *spirv.Module {
	mutant := *m
	mutant.Instructions = slices.Clone(m.Instructions)
	all := mutant.Instructions
	at := rng.IntN(len(all))
	inst := &all[at]
	inst.Operands = slices.Clone(inst.Operands)
	switch choice := rng.IntN(12); {
	case choice == 0:
		mutant.Instructions = slices.Delete(all, at, at+1)
	case choice == 1 && at > 0:
		all[at-1], all[at] = all[at], all[at-1]
	case choice == 2 && inst.Result == 0:
		mutant.Instructions = slices.Insert(all, min(at+rng.IntN(40), len(all)), *inst)
	case choice <= 4:
		if op := inst.Op + spirv.Op(rng.IntN(13)) - 6; op.Info() != nil && op.Info().HasType == (inst.Type != 0) && op.Info().HasResult == (inst.Result != 0) {
			inst.Op = op
		}
	case choice == 5 && inst.Type != 0:
		inst.Type = similarID(rng, all, inst.Type)
	default:
		if operands := slices.Collect(inst.Walk(nil)); len(operands) > 0 {
			mutateOperand(rng, all, operands[rng.IntN(len(operands))])
		}
	}
	return &mutant
}

func mutateOperand(rng *rand.Rand, all []spirv.Instruction, o spirv.Operand) {
	switch word := &o.Words[0]; {
	case o.Kind.IsID():
		*word = uint32(similarID(rng, all, o.ID()))
	case o.Kind.IsMask():
		*word ^= 1 << rng.IntN(12)
	case o.Kind != spirv.KindLiteralString:
		near := rng.Uint32N(9) - 4
		*word = [...]uint32{*word + near, *word + near, *word * 2, near, 1<<rng.IntN(32) + near}[rng.IntN(5)]
	}
}

// similarID prefers another id of the same type, then one of the same sort, since any other is refused at once.
func similarID(rng *rand.Rand, all []spirv.Instruction, id spirv.ID) spirv.ID {
	old := &all[max(slices.IndexFunc(all, func(inst spirv.Instruction) bool { return inst.Result == id }), 0)]
	const strictTries, tries = 30, 200
	for n := range tries {
		other := &all[rng.IntN(len(all))]
		sameSort := other.Op.IsType() == old.Op.IsType() && (other.Type == 0) == (old.Type == 0) && (other.Op == spirv.OpLabel) == (old.Op == spirv.OpLabel)
		if other.Result != 0 && sameSort && (other.Type == old.Type || n >= strictTries) {
			return other.Result
		}
	}
	return id
}
