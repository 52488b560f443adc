package amd64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// LoadLanes implements target.Target.
func (m *Machine) LoadLanes(mem mir.Mem, lanes int) mir.Reg {
	return m.Read(mir.Instr{Op: vmovups, Size: uint8(4 * lanes), Mem: mem})
}

// LoadMasked implements target.MaskedMemory.
func (m *Machine) LoadMasked(mem mir.Mem, mask mir.Reg) mir.Reg {
	if m.AVX512 {
		return m.Read(mir.Instr{Op: vmovups, Size: m.size, Mode: modeZero, Mem: mem, Src: [4]mir.Reg{3: mask}})
	}
	return m.Read(mir.Instr{Op: vpmaskmovd, Size: m.size, Mem: mem, Src: [4]mir.Reg{mask}})
}

// LoadBroadcast implements target.Target.
func (m *Machine) LoadBroadcast(mem mir.Mem) mir.Reg {
	return m.Read(mir.Instr{Op: vpbroadcastd, Size: m.size, Mem: mem})
}

// FixedBroadcast implements target.Target.
func (m *Machine) FixedBroadcast(mem mir.Mem) mir.Reg {
	return m.Pure(mir.Vector, mir.Instr{Op: vpbroadcastd, Size: m.size, Mem: mem})
}

// FixedLoad implements target.Target.
func (m *Machine) FixedLoad(mem mir.Mem) mir.Reg {
	return m.Pure(mir.Vector, mir.Instr{Op: vmovups, Size: m.size, Mem: mem})
}

// LoadNarrow implements target.Target.
func (m *Machine) LoadNarrow(mem mir.Mem, size int) mir.Reg {
	if size == 2 { // in two steps, as a conversion from float16 needs only the first
		return m.unary(vpmovzxwd, m.LoadLanes(mem, m.Width/2), 0)
	}
	return m.Read(mir.Instr{Op: vpmovzxbd, Size: m.size, Mem: mem})
}

// LoadPieces implements target.Target.
func (m *Machine) LoadPieces(lanes int, at func(i int) mir.Mem) mir.Reg {
	op := vinsertf128
	if lanes == 8 {
		op = vinsertf32x8
	}
	x := m.LoadLanes(at(0), lanes)
	for i := 1; i < m.Width/lanes; i++ {
		x = m.Read(mir.Instr{Op: op, Size: m.size, Src: [4]mir.Reg{x}, Mem: at(i), Imm: int32(i)})
	}
	return x
}

// LoadEach implements target.Target.
func (m *Machine) LoadEach(lanes uint32, size int, at func(lane int) mir.Mem) mir.Reg {
	var result mir.Reg
	if size == 4 && !m.AVX512 { // a blend runs on more ports than an insert
		for i := range m.Width {
			if lanes>>i&1 != 0 {
				x := m.LoadBroadcast(at(i))
				if result != 0 {
					x = m.BlendBits(1<<i, x, result)
				}
				result = x
			}
		}
		return result
	}
	insert := [...]mir.Op{1: vpinsrb, 2: vpinsrw, 4: vpinsrd}[size]
	result = m.Splat(0)
	for quad := range m.Width / 4 {
		x := m.Splat(0)
		for i := range 4 {
			if lane := 4*quad + i; lanes>>lane&1 != 0 {
				x = m.Read(mir.Instr{Op: insert, Size: 16, Src: [4]mir.Reg{x}, Mem: at(lane), Imm: int32(i * 4 / size)})
			}
		}
		if quad > 0 {
			x = m.binaryImm(vinsertf128, result, x, int32(quad))
		}
		result = x
	}
	return result
}

// LoadPairs implements target.Target.
func (m *Machine) LoadPairs(at func(lane int) mir.Mem) target.Pair {
	var d doubles
	for quad := range m.Width / 4 {
		for h := range d {
			x := m.Read(mir.Instr{Op: vmovq, Size: 16, Mem: at(4*quad + 2*h)})
			x = m.Read(mir.Instr{Op: vpinsrq, Size: 16, Src: [4]mir.Reg{x}, Mem: at(4*quad + 2*h + 1), Imm: 1})
			if quad > 0 {
				x = m.binaryImm(vinsertf128, d[h], x, int32(quad))
			}
			d[h] = x
		}
	}
	return m.Separate(d)
}

// Gather implements target.Gatherer.
func (m *Machine) Gather(mem mir.Mem, offsets mir.Reg, shift int, mask mir.Reg) mir.Reg {
	return m.Read(mir.Instr{Op: opGather, Size: m.size, Mem: mem, Imm: int32(shift), Src: [4]mir.Reg{offsets, 0, 0, mask}})
}

// Prefetch implements target.Target.
func (m *Machine) Prefetch(mem mir.Mem) { m.Once(mir.Instr{Op: prefetcht0, Mem: mem, Mode: mir.Keep}) }

// PrefetchToWrite implements target.Target.
func (m *Machine) PrefetchToWrite(mem mir.Mem) {
	m.Once(mir.Instr{Op: prefetchw, Mem: mem, Mode: mir.Keep})
}

// Store implements target.Target.
func (m *Machine) Store(mem mir.Mem, x mir.Reg) {
	m.Write(mir.Instr{Op: vmovupsStore, Size: m.size, Mem: mem, Src: [4]mir.Reg{x}})
}

// StoreMasked implements target.MaskedMemory.
func (m *Machine) StoreMasked(mem mir.Mem, mask, x mir.Reg) {
	if m.AVX512 {
		m.Write(mir.Instr{Op: vmovupsStore, Size: m.size, Mem: mem, Src: [4]mir.Reg{x, 0, 0, mask}})
	} else {
		m.Write(mir.Instr{Op: vpmaskmovdStore, Size: m.size, Mem: mem, Src: [4]mir.Reg{mask, 0, x}})
	}
}

// StorePiece implements target.Target.
func (m *Machine) StorePiece(mem mir.Mem, x mir.Reg, lanes, i int) {
	in := mir.Instr{Op: vextractf128, Size: m.size, Mem: mem, Src: [4]mir.Reg{x}, Imm: int32(i)}
	switch {
	case lanes == 1:
		if i >= 4 {
			in.Src[0] = m.unary(vextractf128, x, int32(i/4))
		}
		in.Op, in.Size, in.Imm = vpextrd, 16, int32(i%4)
		if in.Imm == 0 {
			in.Op = vmovdStore
		}
	case i == 0:
		in.Op, in.Size = vmovupsStore, uint8(4*lanes)
	case lanes == 8:
		in.Op = vextractf32x8
	}
	m.Write(in)
}

// StorePair implements target.Target.
func (m *Machine) StorePair(mem mir.Mem, p target.Pair, lane int) {
	in := mir.Instr{Op: vmovqStore, Size: 16, Mem: mem, Src: [4]mir.Reg{m.Interleave(p)[lane%4/2]}}
	if lane >= 4 {
		in.Src[0] = m.unary(vextractf128, in.Src[0], int32(lane/4))
	}
	if lane%2 == 1 {
		in.Op, in.Imm = vpextrq, 1
	}
	m.Write(in)
}

// StoreNarrow implements target.Target.
func (m *Machine) StoreNarrow(mem mir.Mem, x mir.Reg, size int) {
	in := mir.Instr{Op: vmovupsStore, Size: uint8(size * m.Width), Mem: mem, Src: [4]mir.Reg{m.narrow(x, size)}}
	if in.Size == 8 {
		in.Op, in.Size = vmovqStore, 16
	}
	m.Write(in)
}

// StoreNarrowMasked implements target.MaskedNarrowStorer.
func (m *Machine) StoreNarrowMasked(mem mir.Mem, mask, x mir.Reg, size int) {
	m.Write(mir.Instr{Op: [...]mir.Op{1: vpmovdb, 2: vpmovdw}[size], Size: m.size, Mem: mem, Src: [4]mir.Reg{x, 0, 0, mask}})
}

// foldWindow is how far foldLoads moves a load.
const foldWindow = 24

// foldLoads turns a load whose only use follows closely into a memory operand of that use.
func (m *Machine) foldLoads(c *mir.Code) {
	for i := range c.Instrs {
		load := &c.Instrs[i]
		whole := load.Op == vmovups && load.Size == m.size && load.Src[3] == 0
		element := load.Op == vpbroadcastd && m.AVX512
		if !whole && !element || load.Mem.Kind == mir.NoMem || !c.ReadOnce(load.Dst) || !c.Plain(load.Dst) {
			continue
		}
		for j := i + 1; j < min(i+foldWindow, len(c.Instrs)); j++ {
			use := &c.Instrs[j]
			if use.Op == mir.OpNop {
				continue
			}
			if use.Op < mir.FirstTargetOp && use.Op != mir.OpFixed || use.Op >= numForms || use.Dst == 0 {
				break // memory or a register of the address may change here
			}
			if f := &forms[use.Op]; absorb(f, use, load.Dst, element) {
				use.Src[1], use.Mem = 0, load.Mem
				use.Mode |= mir.Mode(bit(element)) * modeBroadcast
				*load = mir.Instr{}
				break
			}
		}
	}
}

// absorb makes x the rm operand of use, if that can then be memory.
func absorb(f *form, use *mir.Instr, x mir.Reg, element bool) bool {
	if use.Mem.Kind != mir.NoMem || use.Mode&(modeDown|modeUp) != 0 || f.layout > rm || f.memory != 0 || f.flags&noMemory != 0 || element && f.flags&broadcast == 0 {
		return false
	}
	if use.Src[0] == x && f.flags&commutes != 0 {
		use.Src[0], use.Src[1] = use.Src[1], x
	}
	return use.Src[1] == x
}
