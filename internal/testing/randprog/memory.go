package randprog

import (
	"fmt"
	"math/bits"

	"github.com/lockstep/lockstep/spirv"
)

const (
	pushWords   = 4
	sourceWords = 1024
	// slots is how many elements of a writable array belong to each invocation.
	slots = 4
	// cellsPerAtomic is how many words of the totals each kind of atomic has to itself.
	cellsPerAtomic = 5
)

// The atomics whose order does not matter, as long as no two kinds meet and nobody uses their results.
var commutativeAtomics = [...]spirv.Op{
	spirv.OpAtomicIAdd, spirv.OpAtomicISub, spirv.OpAtomicAnd, spirv.OpAtomicOr, spirv.OpAtomicXor,
	spirv.OpAtomicUMin, spirv.OpAtomicUMax, spirv.OpAtomicSMin, spirv.OpAtomicSMax,
}

// An array is a variable, or the only member of one that is a buffer.
type array struct {
	variable, element spirv.ID
	kind              kind
	components        int
	length            uint32
	buffer            bool
}

type memory struct {
	contents [][]byte
	hash     spirv.ID
	push     array
	source   array
	sources  []array // read-only buffers and a table
	hashes   array
	outputs  []array // buffers in which each invocation owns slots elements
	totals   array
	sums     array // of floats, once a statement needs it
	shared   []array
	// interleaved says that an invocation's slots of the outputs are neighbours.
	interleaved bool
	sharing     sharing
}

// A sharing is how workgroup memory is used from one barrier to the next. With
// neither owned nor atomic set, anyone may read anything.
type sharing struct {
	atomic spirv.Op // the only operation allowed
	// owned gives invocation t the slots of (t×multiplier + addend) mod n, or of t xor addend.
	owned, interleaved, xor bool
	multiplier, addend      uint32
	pushed                  bool // a push constant is added too
}

func (g *generator) newArray(k kind, components int, length uint32) array {
	a := array{element: g.types[k], kind: k, components: components, length: length}
	if components > 1 {
		a.element = g.b.Vector(a.element, components)
	}
	return a
}

func (g *generator) block(class spirv.StorageClass, a array, contents spirv.ID, name string) array {
	block := g.b.Struct(contents)
	g.b.Decorate(block, spirv.DecorationBlock)
	g.b.DecorateMember(block, 0, spirv.DecorationOffset, 0)
	a.variable, a.buffer = g.global(class, block, name), true
	return a
}

func (g *generator) declareBuffer(k kind, components int, length uint32, readOnly bool) array {
	a, binding := g.newArray(k, components, length), uint32(len(g.contents))
	stride := k.width() / 8 << bits.Len(uint(components-1))
	a = g.block(spirv.StorageClassStorageBuffer, a, g.b.RuntimeArray(a.element, uint32(stride)), fmt.Sprint("buffer", binding))
	g.b.Decorate(a.variable, spirv.DecorationDescriptorSet, 0)
	g.b.Decorate(a.variable, spirv.DecorationBinding, binding)
	if readOnly {
		g.b.Decorate(a.variable, spirv.DecorationNonWritable)
	}
	g.contents = append(g.contents, g.randomWords(int(length)*stride/4))
	return a
}

func (g *generator) declareMemory() {
	word := g.types[u32]
	total := g.invocations * g.groups[0] * g.groups[1] * g.groups[2]
	g.hash = g.global(spirv.StorageClassPrivate, word, "hash")
	g.push = g.block(spirv.StorageClassPushConstant, g.newArray(u32, 1, pushWords), g.b.Array(word, g.word(pushWords), 4), "push")
	g.hashes = g.declareBuffer(u32, 1, total, false)
	g.totals = g.declareBuffer(u32, 1, uint32(len(commutativeAtomics))*cellsPerAtomic, false)
	g.source = g.declareBuffer(u32, 1, sourceWords, true)
	g.sources = []array{g.source, g.declareBuffer(u32, 2+g.rng.IntN(3), choose[uint32](g, 37, 256), true), g.declareTable()}
	g.interleaved = g.oneIn(2)
	for _, components := range []int{1, 2 + g.rng.IntN(3)} {
		g.outputs = append(g.outputs, g.declareBuffer(u32, components, slots*total, false))
		g.declareShared(u32, components)
	}
	if k := g.integerKind(); k != u32 {
		g.b.Capability([...]spirv.Capability{
			u8: spirv.CapabilityStorageBuffer8BitAccess, u16: spirv.CapabilityStorageBuffer16BitAccess, u64: spirv.CapabilityInt64,
		}[k])
		g.outputs = append(g.outputs, g.declareBuffer(k, choose(g, 1, 1, 2, 3), slots*total, false))
		g.sources = append(g.sources, g.declareBuffer(k, choose(g, 1, 1, 2, 4), choose[uint32](g, 100, 1024), true))
		g.declareShared(k, 1)
	}
}

func (g *generator) declareShared(k kind, components int) {
	a := g.newArray(k, components, slots*g.invocations)
	a.variable = g.global(spirv.StorageClassWorkgroup, g.b.Array(a.element, g.word(a.length), 0), fmt.Sprint("shared", len(g.shared)))
	g.shared = append(g.shared, a)
}

func (g *generator) constantArray(a array) (typ, contents spirv.ID) {
	elements := make([]spirv.ID, a.length)
	for i := range elements {
		elements[i] = g.constant(a.kind)
	}
	typ = g.b.Array(a.element, g.word(a.length), 0)
	return typ, g.b.ConstComposite(typ, elements...)
}

func (g *generator) declareTable() array {
	a := g.newArray(u32, 1, 1+g.rng.Uint32N(20))
	typ, contents := g.constantArray(a)
	a.variable = g.global(spirv.StorageClassPrivate, typ, "table")
	g.b.SetInitializer(a.variable, contents)
	return a
}

func (g *generator) declareArray() {
	a := g.newArray(g.anyKind(), 1, choose[uint32](g, 2, 3, 4, 8, 17))
	a.variable = g.f.Variable(g.constantArray(a))
	g.arrays = append(g.arrays, a)
}

func (g *generator) element(a array, index spirv.ID) spirv.ID {
	if a.buffer {
		return g.f.AccessChain(a.element, a.variable, g.word(0), index)
	}
	return g.f.AccessChain(a.element, a.variable, index)
}

func (g *generator) pushConstant() spirv.ID {
	return g.f.Load(g.element(g.push, g.word(g.rng.Uint32N(pushWords))))
}

// affine returns x×scale + offset.
func (g *generator) affine(x spirv.ID, scale uint32, offset spirv.ID) spirv.ID {
	return g.op(spirv.OpIAdd, g.with(spirv.OpIMul, x, scale), offset)
}

func (g *generator) globalIndex() spirv.ID {
	group := g.vectorInput(spirv.BuiltInWorkgroupId, 0)
	for axis, scale := uint32(1), g.groups[0]; axis < 3; axis, scale = axis+1, scale*g.groups[axis] {
		if g.groups[axis] > 1 {
			group = g.affine(g.vectorInput(spirv.BuiltInWorkgroupId, axis), scale, group)
		}
	}
	return g.affine(group, g.invocations, g.localIndex())
}

func (g *generator) storeHash() { g.f.Store(g.element(g.hashes, g.globalIndex()), g.f.Load(g.hash)) }

// pattern returns a number shaped like the indices of real kernels, and a bound on it if one is known.
func (g *generator) pattern() (index spirv.ID, largest uint32) {
	const unknown = 1<<32 - 1
	scale, offset := choose[uint32](g, 1, 1, 1, 2, 3, 4, 16), g.rng.Uint32N(5)
	switch last := g.invocations - 1; g.rng.IntN(7) {
	case 0, 1:
		return g.affine(g.localIndex(), scale, g.word(offset)), last*scale + offset
	case 2: // a transposition
		x, y := g.vectorInput(spirv.BuiltInLocalInvocationId, 0), g.vectorInput(spirv.BuiltInLocalInvocationId, 1)
		return g.affine(x, g.size[1]+offset, y), (g.size[0]-1)*(g.size[1]+offset) + g.size[1] - 1
	case 3:
		op := choose(g, spirv.OpBitwiseXor, spirv.OpShiftRightLogical, spirv.OpBitwiseOr)
		return g.with(op, g.localIndex(), offset), last + offset
	case 4:
		return g.affine(g.localIndex(), scale, g.uniformly(func() spirv.ID { return g.pick(u32) })), unknown
	case 5:
		return g.uniformly(func() spirv.ID { return g.pick(u32) }), unknown
	}
	return g.pick(u32), unknown
}

// index returns a number below length.
func (g *generator) index(length uint32) spirv.ID {
	if g.oneIn(5) {
		return g.word(g.rng.Uint32N(length))
	}
	switch index, largest := g.pattern(); {
	case largest < length:
		return index
	case g.oneIn(3):
		return g.glsl(spirv.GLSLUMin, index, g.word(length-1))
	case g.oneIn(2):
		return g.with(spirv.OpBitwiseAnd, index, 1<<bits.Len32(length)>>1-1)
	default:
		return g.with(spirv.OpUMod, index, length)
	}
}

// anywhere calls use for some element of a, behind a bounds test or, if the options allow, none.
func (g *generator) anywhere(a array, use func(array, spirv.ID)) {
	switch {
	case g.OutOfBounds && (a.buffer || !g.Portable) && g.oneIn(3):
		index, _ := g.pattern()
		index = g.with(spirv.OpIAdd, index, choose(g, 0, a.length-3, a.length-g.invocations/2, 1<<32-2))
		if g.Portable { // drivers may wrap a byte offset
			index = g.with(spirv.OpBitwiseAnd, index, 1<<16-1)
		}
		use(a, index)
	case g.oneIn(5):
		index, _ := g.pattern()
		g.f.If(g.test(spirv.OpULessThan, index, g.word(a.length)), func() { g.nested(false, func() { use(a, index) }) }, nil)
	default:
		use(a, g.index(a.length))
	}
}

func (g *generator) read(a array, index spirv.ID) {
	loaded := g.f.Load(g.element(a, index))
	if a.components == 1 {
		g.keep(value{id: loaded, kind: a.kind})
		return
	}
	for c := range uint32(a.components) {
		g.keep(value{id: g.f.Extract(g.types[a.kind], loaded, c), kind: a.kind})
	}
}

func (g *generator) write(a array, index spirv.ID) {
	parts := make([]spirv.ID, a.components)
	for c := range parts {
		parts[c] = g.operand(a.kind)
	}
	if a.components > 1 {
		parts[0] = g.f.Op(spirv.OpCompositeConstruct, a.element, parts...)
	}
	g.f.Store(g.element(a, index), parts[0])
}

func (g *generator) access() {
	switch n := g.rng.IntN(10); {
	case n < 2:
		g.anywhere(choose(g, g.sources...), g.read)
	case n < 4:
		a := choose(g, g.outputs...)
		owner := g.globalIndex()
		if g.OutOfBounds && g.oneIn(4) {
			owner = g.either(g.pick(boolean), owner, g.with(spirv.OpIAdd, owner, a.length))
		}
		g.own(a, owner, g.interleaved)
	case n < 5:
		which := g.rng.IntN(len(commutativeAtomics))
		g.accumulate(commutativeAtomics[which], g.totals, g.with(spirv.OpIAdd, g.index(cellsPerAtomic), uint32(which)*cellsPerAtomic))
	case n < 7 && len(g.arrays) > 0:
		g.anywhere(choose(g, g.arrays...), choose(g, g.read, g.write))
	case g.sharing.owned:
		g.own(choose(g, g.shared...), g.owner(), g.sharing.interleaved)
	case g.sharing.atomic != 0:
		g.accumulate(g.sharing.atomic, g.shared[0], g.index(choose(g, 2, g.shared[0].length)))
	default:
		g.anywhere(choose(g, g.shared...), g.read)
	}
}

func (g *generator) slot(a array, owner, slot spirv.ID, interleaved bool) spirv.ID {
	if interleaved {
		return g.affine(owner, slots, slot)
	}
	return g.affine(slot, a.length/slots, owner)
}

// own accesses one of an owner's slots, or a run of them.
func (g *generator) own(a array, owner spirv.ID, interleaved bool) {
	use := choose(g, g.read, g.write, g.write, g.update)
	if g.oneIn(2) {
		use(a, g.slot(a, owner, g.index(slots), interleaved))
		return
	}
	for slot := g.rng.Uint32N(slots); slot < slots; slot++ {
		use(a, g.slot(a, owner, g.word(slot), interleaved))
		if g.oneIn(4) {
			use = choose(g, g.read, g.write)
		}
	}
}

func (g *generator) owner() spirv.ID {
	s := g.sharing
	switch {
	case s.xor:
		return g.with(spirv.OpBitwiseXor, g.localIndex(), s.addend)
	case s.multiplier == 0:
		return g.localIndex()
	}
	addend := g.word(s.addend)
	if s.pushed {
		addend = g.with(spirv.OpBitwiseAnd, g.f.Load(g.element(g.push, g.word(0))), 255)
	}
	return g.with(spirv.OpUMod, g.affine(g.localIndex(), s.multiplier, addend), g.invocations)
}

func (g *generator) newSharing() sharing {
	n := g.invocations
	switch g.rng.IntN(8) {
	case 0:
		return sharing{atomic: choose(g, commutativeAtomics[:]...)}
	case 1, 2:
		return sharing{owned: true, interleaved: g.oneIn(2)}
	case 3, 4:
		s := sharing{owned: true, interleaved: g.oneIn(2), xor: n&(n-1) == 0 && g.oneIn(2), addend: g.rng.Uint32N(n), pushed: g.oneIn(2)}
		// Each of these is prime to n, and 257 is a prime above every size.
		s.multiplier = choose(g, 1, n-1, 257)
		return s
	}
	return sharing{}
}

func (g *generator) barrier(next sharing) {
	workgroup := g.word(uint32(spirv.ScopeWorkgroup))
	semantics := g.word(uint32(spirv.MemorySemanticsAcquireRelease | spirv.MemorySemanticsWorkgroupMemory))
	g.f.Op(spirv.OpControlBarrier, 0, workgroup, workgroup, semantics)
	g.sharing = next
}

func (g *generator) initialiseShared() {
	interleaved, zeros := g.oneIn(2), g.oneIn(4)
	for _, a := range g.shared {
		for slot := range uint32(slots) {
			index := g.slot(a, g.localIndex(), g.word(slot), interleaved)
			if zeros {
				g.f.Store(g.element(a, index), g.b.ConstNull(a.element))
			} else {
				g.write(a, index)
			}
		}
	}
	g.barrier(g.newSharing())
}

// mixShared makes the result depend on most of one array in workgroup memory.
func (g *generator) mixShared() {
	g.barrier(sharing{})
	a, interleaved := choose(g, g.shared...), g.oneIn(2)
	for slot := range uint32(slots) {
		g.read(a, g.slot(a, g.localIndex(), g.word(slot), interleaved))
	}
}

// exchange passes each hash to a neighbour, across the barrier that DropBarrier leaves out.
func (g *generator) exchange() {
	a := g.shared[0]
	g.barrier(sharing{})
	g.f.Store(g.element(a, g.localIndex()), g.f.Load(g.hash))
	if !g.DropBarrier {
		g.barrier(sharing{})
	}
	neighbour := g.with(spirv.OpUMod, g.with(spirv.OpIAdd, g.localIndex(), 1), g.invocations)
	g.mix(value{id: g.f.Load(g.element(a, neighbour)), kind: u32})
}
