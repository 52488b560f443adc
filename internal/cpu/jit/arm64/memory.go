package arm64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// Address implements target.Target.
func (m *Machine) Address(mem mir.Mem) mir.Reg {
	x := mem.Base
	if mem.Index != 0 {
		x = m.compute(mir.Scalar, addReg, 8, int32(mem.Shift)<<10, x, mem.Index)
	}
	if mem.Disp != 0 {
		x = m.Scalar(ir.OpAdd, 8, target.R(x), target.I(mem.Disp))
	}
	return x
}

// reach returns mem in a form that t can hold: a base plus either an index or a displacement.
func (m *Machine) reach(t transfer, mem mir.Mem) mir.Mem {
	if scalable := mem.Shift == 0 || int(mem.Shift) == t.scale(); m.isPerLane(mem) && scalable {
		return mir.At(m.Address(mir.At(mem.Base, mem.Disp)), 0).Indexed(mem.Index, int(mem.Shift))
	}
	near := t.near(mem.Disp)
	return mir.At(m.Address(mem.Plus(-near)), near)
}

// exactly returns mem as a base alone.
func (m *Machine) exactly(mem mir.Mem) mir.Mem {
	if m.isPerLane(mem) {
		mem.Base, mem.Disp = m.Address(mir.At(mem.Base, mem.Disp)), 0
	}
	return mir.At(m.Address(mem), 0)
}

// isPerLane guesses whether mem is one of several that differ in their index
// alone. Otherwise its neighbours more likely differ in their displacements.
func (m *Machine) isPerLane(mem mir.Mem) bool {
	op := m.Def(mem.Index).Op
	return op == umov || op == opLoad || op == clz
}

func (m *Machine) load(class mir.Class, mem mir.Mem, size uint8) mir.Instr {
	return mir.Instr{Op: opLoad, Size: size, Mem: m.reach(loading.of(class, size), mem)}
}

func (m *Machine) store(mem mir.Mem, size uint8, x mir.Reg) {
	m.Write(mir.Instr{Op: opStore, Size: size, Src: [4]mir.Reg{x}, Mem: m.reach(storing.of(m.Class(x), size), mem)})
}

// LoadScalar implements target.Target.
func (m *Machine) LoadScalar(mem mir.Mem, size uint8) mir.Reg {
	return m.Value(mir.Scalar, m.load(mir.Scalar, mem, size))
}

// LoadLanes implements target.Target.
func (m *Machine) LoadLanes(mem mir.Mem, _ int) mir.Reg {
	return m.Read(m.load(mir.Vector, mem, vectorSize))
}

// LoadPieces implements target.Target.
func (m *Machine) LoadPieces(_ int, at func(i int) mir.Mem) mir.Reg { return m.LoadLanes(at(0), width) }

// LoadBroadcast implements target.Target. Unlike ld1r, a plain load takes a
// displacement, and a product by element then needs no broadcast.
func (m *Machine) LoadBroadcast(mem mir.Mem) mir.Reg {
	return m.BroadcastLane(m.Read(m.load(mir.Vector, mem, 4)), 0)
}

// LoadNarrow implements target.Target.
func (m *Machine) LoadNarrow(mem mir.Mem, size int) mir.Reg {
	x := m.Read(m.load(mir.Vector, mem, uint8(size*width)))
	if size == 1 {
		x = m.vector(uxtlByte, 0, x)
	}
	return m.vector(uxtlHalf, 0, x)
}

// element returns the fields of ld1 and st1 for an element at the start of a lane.
func element(lane int) int32 { return int32(lane>>1<<30 | lane&1<<12) }

// LoadEach implements target.Target.
func (m *Machine) LoadEach(lanes uint32, size int, at func(lane int) mir.Mem) mir.Reg {
	x := m.Splat(0)
	if lanes&1 != 0 {
		x = m.Read(m.load(mir.Vector, at(0), uint8(size))) // which clears the rest
	}
	for lane := 1; lane < width; lane++ {
		if lanes>>lane&1 != 0 {
			x = m.Read(mir.Instr{Op: ld1Byte + mir.Op(size/2), Imm: element(lane), Src: [4]mir.Reg{2: x}, Mem: m.exactly(at(lane))})
		}
	}
	return x
}

// LoadPairs implements target.Target.
func (m *Machine) LoadPairs(at func(lane int) mir.Mem) target.Pair {
	var d doubles
	for h := range d {
		x := m.Read(m.load(mir.Vector, at(2*h), 8))
		d[h] = m.Read(mir.Instr{Op: ld1Double, Imm: element(2), Src: [4]mir.Reg{2: x}, Mem: m.exactly(at(2*h + 1))})
	}
	return m.Separate(d)
}

// The registers of a structure access must be consecutive, so it goes through the
// scratch ones. Having no Mem or being kept, its instructions are never reordered.

// LoadInterleaved implements target.Interleaver.
func (m *Machine) LoadInterleaved(mem mir.Mem, words []mir.Reg) {
	m.Emit(mir.Instr{Op: ld2 + mir.Op(len(words)-2), Src: [4]mir.Reg{m.exactly(mem).Base}})
	for k := range words {
		words[k] = m.Value(mir.Vector, mir.Instr{Op: opFromScratch, Mode: mir.Keep, Imm: int32(k)})
	}
}

// StoreInterleaved implements target.Interleaver.
func (m *Machine) StoreInterleaved(mem mir.Mem, words []mir.Reg) {
	at := m.exactly(mem).Base
	for k, x := range words {
		m.Emit(mir.Instr{Op: opToScratch, Imm: int32(k), Src: [4]mir.Reg{x}})
	}
	m.Write(mir.Instr{Op: st2 + mir.Op(len(words)-2), Src: [4]mir.Reg{at}})
}

// FixedScalar implements target.Target.
func (m *Machine) FixedScalar(mem mir.Mem) mir.Reg {
	return m.Pure(mir.Scalar, m.load(mir.Scalar, mem, 8))
}

// FixedLoad implements target.Target.
func (m *Machine) FixedLoad(mem mir.Mem) mir.Reg {
	return m.Pure(mir.Vector, m.load(mir.Vector, mem, vectorSize))
}

// FixedBroadcast implements target.Target.
func (m *Machine) FixedBroadcast(mem mir.Mem) mir.Reg {
	return m.BroadcastLane(m.Pure(mir.Vector, m.load(mir.Vector, mem, 4)), 0)
}

// Prefetch implements target.Target.
func (m *Machine) Prefetch(mem mir.Mem) {
	m.Once(mir.Instr{Op: opPrefetch, Mode: mir.Keep, Mem: m.reach(prefetching, mem)})
}

// PrefetchToWrite implements target.Target.
func (m *Machine) PrefetchToWrite(mem mir.Mem) {
	m.Once(mir.Instr{Op: opPrefetch, Mode: mir.Keep, Imm: toStore, Mem: m.reach(prefetching, mem)})
}

// StoreScalar implements target.Target.
func (m *Machine) StoreScalar(mem mir.Mem, size uint8, x target.Operand) {
	m.store(mem, size, m.InRegister(x))
}

// Store implements target.Target.
func (m *Machine) Store(mem mir.Mem, x mir.Reg) { m.store(mem, vectorSize, x) }

// StorePiece implements target.Target.
func (m *Machine) StorePiece(mem mir.Mem, x mir.Reg, lanes, i int) {
	if i == 0 {
		m.store(mem, uint8(4*lanes), x)
		return
	}
	m.Write(mir.Instr{Op: st1Word, Imm: element(i), Src: [4]mir.Reg{x}, Mem: m.exactly(mem)})
}

// StorePair implements target.Target.
func (m *Machine) StorePair(mem mir.Mem, p target.Pair, lane int) {
	x := m.Interleave(p)[lane/2]
	if lane%2 == 0 {
		m.store(mem, 8, x)
		return
	}
	m.Write(mir.Instr{Op: st1Double, Imm: element(2), Src: [4]mir.Reg{x}, Mem: m.exactly(mem)})
}

// StoreNarrow implements target.Target.
func (m *Machine) StoreNarrow(mem mir.Mem, x mir.Reg, size int) {
	m.store(mem, uint8(size*width), m.narrow(x, size))
}
