package check

import (
	"encoding/binary"
	"math/bits"

	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir"
)

// unsetMemory is the poison of a Workgroup or Private region.
type unsetMemory struct {
	// mask has a bit set for each bit of poison. An invocation's byte is at
	// address×addressStep + invocation×laneStep: the copies of a Private word are together.
	mask                  []byte
	addressStep, laneStep int
	count                 int // of the bits set; at zero, loads need not look
	// origins explains poison that was stored, by the index of its byte. The rest was never written.
	origins map[int]origin
}

func newUnsetMemory(r ir.Region, invocations int) *unsetMemory {
	u := &unsetMemory{addressStep: 1, origins: make(map[int]origin)}
	if r.Space == ir.Private {
		u.addressStep, u.laneStep = invocations, 4
	}
	size := int(r.Size) * u.addressStep
	u.mask = make([]byte, size, size+8) // so that any element can be read as eight bytes
	return u
}

func (u *unsetMemory) unsetAll() {
	if len(u.mask) > 0 {
		u.mask[0] = 0xff
	}
	for n := 1; n < len(u.mask); n *= 2 {
		copy(u.mask[n:], u.mask[:n])
	}
	u.count = 8 * len(u.mask)
	clear(u.origins)
}

// unsetLanes is an OpReset.
func (u *unsetMemory) unsetLanes(base uint32, lanes []uint32) {
	if len(lanes) == u.addressStep {
		u.unsetAll()
		return
	}
	for row := 0; row < len(u.mask); row += 4 * u.addressStep {
		for _, lane := range lanes {
			u.store(row+4*int(base+lane), 4, poison{bits: 1<<32 - 1})
		}
	}
}

func (u *unsetMemory) index(address, invocation uint32) int {
	return int(address)*u.addressStep + int(invocation)*u.laneStep
}

func (u *unsetMemory) bits(i int, size uint8) uint64 {
	return binary.LittleEndian.Uint64(u.mask[i:i+8]) & (1<<(8*size) - 1)
}

// load returns the poison at index i. Its origin is that of its first byte, or reader if nothing was written there.
func (u *unsetMemory) load(i int, size uint8, reader origin) poison {
	p := poison{u.bits(i, size), reader}
	if p.bits == 0 || len(u.origins) == 0 {
		return p
	}
	var w witness
	for k := int(size) - 1; k >= 0; k-- {
		if w.change <<= 8; u.mask[i+k] == 0 {
			continue
		}
		stored, ok := u.origins[i+k]
		if p.origin = reader; ok {
			p.origin = stored
		}
		w.isLost, w.change = w.isLost || p.isLost, w.change|p.change&0xff
	}
	p.witness = w
	return p
}

func (u *unsetMemory) store(i int, size uint8, p poison) {
	old := u.bits(i, size)
	if p.bits &= 1<<(8*size) - 1; old|p.bits == 0 {
		return
	}
	u.count += bits.OnesCount64(p.bits) - bits.OnesCount64(old)
	for k := range int(size) {
		u.mask[i+k] = byte(p.bits >> (8 * k))
		if u.mask[i+k] != 0 && p.value != 0 {
			u.origins[i+k] = p.origin
		} else if len(u.origins) > 0 {
			delete(u.origins, i+k)
		}
		p.change >>= 8
	}
}

// add poisons more bits of what an invocation has at an address.
func (u *unsetMemory) add(address, invocation uint32, size uint8, p poison) {
	if p.bits == 0 {
		return
	}
	i := u.index(address, invocation)
	if old := u.load(i, size, p.origin); old != p {
		u.store(i, size, old.or(p))
	}
}

// beginAccess reports the poison that an access writes out, and whether movePoison has anything to do for it.
func (m *monitor) beginAccess(w *interp.Wave, p *probe) bool {
	s, in := &m.poison, p.in
	data := s.mayReach(p) && m.checkData(w, in)
	if in.Access.Space == ir.Buffer {
		return false
	}
	region := w.Vector(in.Args[ir.ArgRegion])
	id := region.Uniform
	return data || region.Lanes != nil || uint64(id) < uint64(len(s.regions)) && s.regions[id] != nil && s.regions[id].count > 0
}

// checkData reports whether an access puts poison in memory that can keep it.
func (m *monitor) checkData(w *interp.Wave, in *ir.Instr) (stores bool) {
	m.poison.unpoison(w, in.Results)
	data := in.Args[ir.ArgData:]
	if stores = m.poison.hasAny(data); !stores || in.Access.Space != ir.Buffer {
		return stores
	}
	for b := range m.batches(new(m.accessOf(w, in))) { // so not in the lanes whose store is dropped
		for _, v := range data {
			m.demand(w, b.lanes, in, v, isOutput)
		}
	}
	return false
}

// movePoison does for poison what a batch does for values.
func (m *monitor) movePoison(b *batch) {
	s, u, in := &m.poison, m.poison.regions[b.region], b.in
	size := in.Access.Size
	if size == 4 && !s.hasAny(in.Args[ir.ArgData:]) && u.doWords(b) {
		return
	}
	for i, lane := range b.lanes {
		invocation := b.base + lane
		for k := range b.elements {
			address := b.addresses[i] + k*uint32(size)
			at := u.index(address, invocation)
			if in.Op == ir.OpStore {
				u.store(at, size, s.get(in.Args[ir.ArgData+k], invocation))
				continue
			}
			old := u.load(at, size, origin{value: in.Results[k], region: b.region, address: address})
			s.set(m.wave, in.Results[k], invocation, old)
			if in.Op == ir.OpAtomic {
				u.store(at, size, s.afterAtomic(m.wave, in, lane, old))
			}
		}
	}
}

// doWords is the common case of movePoison, for words and clean operands: a
// store sets its words, and anything else finds them set. It reports whether that was so.
func (u *unsetMemory) doWords(b *batch) bool {
	if len(u.origins) > 0 && b.in.Op == ir.OpStore {
		return false
	}
	stores, last := b.in.Op == ir.OpStore, len(b.lanes)-1
	for k := range b.elements {
		mask := u.mask[u.index(4*k, b.base):]
		found := 0
		if b.uniform && (u.laneStep == 0 || b.lanes[last]-b.lanes[0] == uint32(last)) {
			found = takeRun(mask[u.index(b.addresses[0], b.lanes[0]):][:4+last*u.laneStep], stores)
		} else {
			found = u.takeWords(mask, b, stores)
		}
		if !stores && found > 0 {
			return false
		}
		u.count -= found
	}
	return true
}

// takeRun counts the bits of some words, and perhaps clears them.
func takeRun(words []byte, clears bool) (count int) {
	rest := words
	for ; len(rest) >= 8; rest = rest[8:] {
		count += bits.OnesCount64(binary.LittleEndian.Uint64(rest))
	}
	if len(rest) >= 4 {
		count += bits.OnesCount32(binary.LittleEndian.Uint32(rest))
	}
	if clears {
		clear(words)
	}
	return count
}

// takeWords is takeRun for the word of each lane.
func (u *unsetMemory) takeWords(mask []byte, b *batch, clears bool) (count int) {
	addresses, addressStep, laneStep := b.addresses[:len(b.lanes)], u.addressStep, u.laneStep
	for i, lane := range b.lanes {
		word := (*[4]byte)(mask[int(addresses[i])*addressStep+int(lane)*laneStep:])
		if *word != [4]byte{} {
			count += bits.OnesCount32(binary.LittleEndian.Uint32(word[:]))
			if clears {
				*word = [4]byte{}
			}
		}
	}
	return count
}

// afterAtomic returns the poison that one lane of an atomic leaves, where there was old.
func (s *poisonState) afterAtomic(w *interp.Wave, in *ir.Instr, lane uint32, old poison) poison {
	invocation, t := uint32(w.Base())+lane, in.Access.ElementType()
	v := in.Args[ir.ArgData]
	operand := s.get(v, invocation)
	switch op := ir.Op(in.Imm); op {
	case ir.Exchange:
		return operand
	case ir.CompareExchange:
		return old.or(operand).or(s.get(in.Args[ir.ArgData+1], invocation)).smear(t)
	default:
		if operand.bits != 0 {
			return old.or(operand).smear(t)
		}
		// Against a clean operand, the old value itself decides nothing but carries.
		if op == ir.OpAdd {
			old.bits |= -old.bits & t.Mask()
		}
		return transfer(op, t, t, [3]poison{old, operand}, [3]uint64{0, w.Get(v, lane)})
	}
}
