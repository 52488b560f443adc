package mir

import "iter"

// Layout yields the instructions in the order in which they are encoded: cold
// sections follow the code around them, and a jump to what comes next is left out.
func (c *Code) Layout() iter.Seq[*Instr] {
	return func(yield func(*Instr) bool) {
		for sections := [][]Instr{c.Instrs}; len(sections) > 0; sections = sections[1:] {
			for i, instrs := 0, sections[0]; i < len(instrs); i++ {
				switch in := &instrs[i]; {
				case in.Op == OpColdBegin:
					end := i + int(in.Imm)
					sections, i = append(sections, instrs[i+1:end]), end
				case in.Op == OpJump && fallsTo(instrs[i+1:], in.Label):
				case !yield(in):
					return
				}
			}
		}
	}
}

// fallsTo reports whether label is placed before any code of instrs.
func fallsTo(instrs []Instr, label Label) bool {
	for i := 0; i < len(instrs); i++ {
		switch in := &instrs[i]; in.Op {
		case OpLabel:
			if in.Label == label {
				return true
			}
		case OpColdBegin:
			i += int(in.Imm)
		case OpNop, OpBind, OpLoopEnd:
		default:
			return false
		}
	}
	return false
}
