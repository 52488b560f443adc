package mir

import (
	"fmt"
	"math/big"
	"slices"
)

// Verify reports the first read of a register that some path has not written,
// and any backward jump that leaves the loop of its label. Such code misbehaves
// only on that path, which is usually a cold one, so running it proves little.
func (c *Code) Verify() error {
	arriving := make([]*big.Int, c.NumLabels) // what every jump to the label has written
	placed := make([]bool, c.NumLabels)
	var heads []Label       // of the open loops
	var resumed []*big.Int  // what is written after each open cold section
	written := new(big.Int) // nil where control cannot be
	for i := range c.Instrs {
		switch in := &c.Instrs[i]; {
		case in.Op == OpLoopBegin:
			heads = append(heads, c.Instrs[i+1].Label)
		case in.Op == OpLoopEnd:
			heads = heads[:len(heads)-1]
		case in.Op == OpColdBegin:
			resumed, written = append(resumed, written), nil
		case in.Op == OpColdEnd:
			resumed, written = resumed[:len(resumed)-1], resumed[len(resumed)-1]
		case in.Op == OpLabel:
			written, arriving[in.Label], placed[in.Label] = meet(arriving[in.Label], written), nil, true
		case written == nil:
		case in.unwritten(written) != 0:
			return fmt.Errorf("instruction %d (operation %d) reads register %d, which some path to it does not write",
				i, in.Op, in.unwritten(written))
		case in.Dst != 0:
			written.SetBit(written, int(in.Dst), 1)
		case in.Label == 0:
		case placed[in.Label] && !slices.Contains(heads, in.Label):
			return fmt.Errorf("instruction %d jumps back to label %d, which heads no open loop", i, in.Label)
		default:
			if arriving[in.Label] = meet(arriving[in.Label], written); in.Op == OpJump {
				written = nil
			}
		}
	}
	return nil
}

// unwritten returns a register that in needs and that is not in the set, or zero.
func (in *Instr) unwritten(set *big.Int) Reg {
	needed := in.reads()
	if in.Op == OpBind {
		needed[0] = in.Dst
	}
	for _, r := range needed {
		if r > Context && set.Bit(int(r)) == 0 {
			return r
		}
	}
	return 0
}

// meet narrows the set of one path by that of another. A nil set is no path.
func meet(set, other *big.Int) *big.Int {
	switch {
	case other == nil:
		return set
	case set == nil:
		return new(big.Int).Set(other)
	}
	return set.And(set, other)
}
