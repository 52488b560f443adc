package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// One thread runs a whole workgroup, and sees its own accesses in order. So the
// processor needs a fence only for ordering at device scope, and only in a kernel
// that has some access by which another workgroup could tell.
//
// An atomic is relaxed, with a fence before it if it releases and one after it if
// it acquires. Those serve all the lanes of a wave at once.

// communicates reports whether another workgroup may watch any access of body.
func communicates(body []*ir.Instr) (found bool) {
	ir.Walk(body, func(in *ir.Instr) {
		found = found || in.Op.IsAccess() && in.Access.Space == ir.Buffer && in.Access.Observed()
	})
	return found
}

// ordering returns what the processor must be told of an access, a fence or a barrier.
func (c *compiler) ordering(in *ir.Instr) ir.Semantics {
	if c.fencer == nil {
		return 0
	}
	return in.AcrossWorkgroups()
}

// findFencer sets the compiler's fencer, if the target and the function need fences.
func (c *compiler) findFencer() {
	if t, ok := c.Target.(target.Fencer); ok && communicates(c.f.Body) {
		c.fencer = t
	}
}

func (c *compiler) fence(semantics ir.Semantics) {
	if semantics != 0 {
		c.fencer.Fence(semantics)
	}
}
