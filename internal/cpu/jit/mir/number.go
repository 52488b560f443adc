package mir

// numbering finds an earlier instruction that equals a new one.
//
// Most registers are the newest operand of just one instruction, so the first is
// kept with the register, which is likely to be in the cache. A hash table has the rest.
type numbering struct {
	table   []hashed // open addressing, a power of two long
	entries int
}

type hashed struct {
	hash uint32
	reg  Reg
}

// number returns the result of an instruction equal to in that has surely run, or else places in at level.
func (b *Builder) number(level int, class Class, in Instr) Reg {
	if b.inPlace {
		return b.Value(class, in)
	}
	entry := &b.reg(max(in.Src[0], in.Src[1], in.Src[2], in.Src[3], in.Mem.Base, in.Mem.Index)).user
	if *entry != 0 && !b.computes(*entry, class, in) {
		hash := in.hash()
		entry = b.numbers.find(hash, func(r Reg) bool { return b.computes(r, class, in) })
	}
	if *entry != 0 && b.flow.isOpen(b.reg(*entry).stretch) {
		return *entry
	}
	*entry = b.define(level, class, in)
	info := b.reg(*entry)
	if info.stretch = b.flow.current; level < b.depth() {
		info.stretch = b.levels[level].stretch
	}
	return *entry
}

// computes reports whether in is the definition of r.
func (b *Builder) computes(r Reg, class Class, in Instr) bool {
	in.Dst = r
	return b.reg(r).class == class && *b.instr(b.reg(r).def) == in
}

func (in *Instr) hash() uint32 {
	const multiplier = 0x9e3779b97f4a7c15
	pair := func(high, low int32) uint64 { return uint64(high)<<32 | uint64(uint32(low)) }
	h := uint64(in.Op)<<16 | uint64(in.Size)<<8 | uint64(in.Mode)
	for _, x := range [...]uint64{
		pair(int32(in.Src[0]), int32(in.Src[1])), pair(int32(in.Src[2]), int32(in.Src[3])),
		pair(int32(in.Mem.Base), int32(in.Mem.Index)), pair(in.Mem.Disp, in.Imm), uint64(in.Label),
	} {
		h = (h ^ h>>32 ^ x) * multiplier
	}
	return uint32(h >> 32)
}

// find returns the entry with the hash that matches, or else a zero one for the caller to set.
func (n *numbering) find(hash uint32, matches func(Reg) bool) *Reg {
	if 2*n.entries >= len(n.table) {
		n.grow()
	}
	entry := n.probe(hash, matches)
	if entry.reg == 0 {
		entry.hash = hash
		n.entries++
	}
	return &entry.reg
}

func (n *numbering) probe(hash uint32, matches func(Reg) bool) *hashed {
	for i := hash; ; i++ {
		entry := &n.table[i&uint32(len(n.table)-1)]
		if entry.reg == 0 || entry.hash == hash && matches(entry.reg) {
			return entry
		}
	}
}

func (n *numbering) grow() {
	old := n.table
	n.table = make([]hashed, max(512, 2*len(old)))
	for _, entry := range old {
		if entry.reg != 0 {
			*n.probe(entry.hash, func(Reg) bool { return false }) = entry
		}
	}
}
