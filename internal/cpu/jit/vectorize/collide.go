package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// A locked instruction costs as much as twenty others, and far more when cores
// contend for its line. Lanes often collide: they sum into the cell of their row,
// take tickets from a few queues, or all retry one compare-exchange. Such lanes
// apply their operands in order to a register, and one compare-swap commits them
// all. Nothing is reassociated, so floats round as they would one by one.

// collisions is an atomic whose operands and results are staged in memory.
type collisions struct {
	*access
	addresses []word
	outputs   []mir.Mem
	read      func(l lane) []target.Operand
	element   func(scalars []target.Operand) (mir.Mem, [2]target.Operand)
}

// collidingAtomics serves one address at a time, until the first lane that waits is
// alone at its own. The addresses are then likely scattered, and the rest go singly.
func (c *compiler) collidingAtomics(a *access) {
	words, element := c.elements(a)
	k := &collisions{access: a, addresses: words[0], outputs: c.stageResult(a), read: c.stageLanes(words), element: element}
	c.eachChunk(c.active, func(first int, set target.Operand) {
		alone := c.serveCollisions(k, first, set)
		if a.locked && ir.Op(a.in.Imm) == ir.OpFAdd {
			// Its load would share a line with the other cores, and its swap then wait to take it.
			c.eachSetBit(alone, func(i mir.Reg) {
				at, _ := element(k.read(lane{i, first}))
				c.PrefetchToWrite(at)
			})
		}
		c.eachSetBit(alone, func(i mir.Reg) {
			at, operands := element(k.read(lane{i, first}))
			c.setResult(a, k.outputs, lane{i, first}, c.modify(a, at, operands, c.used[a.in.Result()]))
		})
	})
	c.deliverStaged(a, k.outputs)
}

// serveCollisions returns the lanes of set that it leaves to go singly.
func (c *compiler) serveCollisions(k *collisions, first int, set target.Operand) target.Operand {
	head, done, left := c.NewLabel(), c.NewLabel(), c.Variable(mir.Scalar)
	addresses := k.addresses[first/c.Width : min((first+chunkLanes)/c.Width, len(k.addresses))]
	c.Assign(left, set)
	c.Loop(head, func() {
		c.Bind(left)
		waiting := target.R(c.Copy(left))
		c.Branch(test(ir.OpEq, waiting, target.I(0)), done)
		leader, same := k.read(lane{c.LowestBit(waiting.Reg), first}), make([]mask, len(addresses))
		for part, w := range addresses {
			same[part] = c.compare(ir.OpEq, w, operandWord(leader[0]))
		}
		group := c.Scalar(ir.OpAnd, 4, waiting, c.scalar(c.laneBits(same)))
		c.Branch(test(ir.OpEq, target.R(c.WithoutLowestBit(group)), target.I(0)), done)
		at, _ := k.element(leader)
		c.commit(k, at, first, group)
		c.Move(left, c.Scalar(ir.OpXor, 4, waiting, target.R(group)))
		c.Jump(head)
	})
	c.Place(done)
	c.Bind(left)
	return target.R(c.Copy(left))
}

// commit does the atomics of a group of lanes that have one place.
func (c *compiler) commit(k *collisions, at mir.Mem, first int, group mir.Reg) {
	retry := c.NewLabel()
	c.Loop(retry, func() {
		old := c.LoadScalar(at, k.Size)
		if next := c.applyInTurn(k, old, first, group); k.locked {
			found := c.CompareSwap(at, k.Size, next, target.R(old))
			c.Branch(target.Test{Op: ir.OpNe, Size: max(k.Size, 4), A: target.R(old), B: target.R(found)}, retry)
		} else {
			c.StoreScalar(at, k.Size, next)
		}
	})
}

// applyInTurn returns what a group of lanes makes of old, and sets their results.
func (c *compiler) applyInTurn(k *collisions, old mir.Reg, first int, group mir.Reg) target.Operand {
	// A float that went through a scalar register would take three times as long for each lane.
	floats := ir.Op(k.in.Imm) == ir.OpFAdd && k.Size == 4
	if floats {
		old = c.Broadcast(old)
	}
	held := c.Variable(c.Class(old))
	present := func() mir.Reg {
		if floats {
			return c.Extract(c.Copy(held), 0)
		}
		return c.Copy(held)
	}
	c.Move(held, old)
	c.eachSetBit(target.R(group), func(i mir.Reg) {
		c.Bind(held)
		_, operands := k.element(k.read(lane{i, first}))
		seen := present()
		c.setResult(k.access, k.outputs, lane{i, first}, seen)
		if floats {
			term := c.Broadcast(c.InRegister(operands[0]))
			c.Update(held, func() mir.Reg { return c.Binary(ir.OpFAdd, held, term) })
		} else {
			c.Assign(held, c.apply(k.access, seen, operands))
		}
	})
	c.Bind(held)
	return target.R(present())
}
