package harden

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// zeroWorkgroupMemory builds a function that zeroes an entry point's workgroup
// memory and waits.
//
// A variable is taken apart into leaves: the scalars, vectors and matrices in
// it, with a wildcard for each array index. Invocation i of n zeroes instances
// i, i+n, … of each leaf, so neighbours write neighbouring elements.
func (h *hardener) zeroWorkgroupMemory(entry Entry) spirv.ID {
	h.f = h.b.Function(h.b.Void())
	h.b.Name(h.f.ID, "zero_workgroup_memory")
	z := zeroer{hardener: h, first: h.localIndex(entry), stride: h.invocations(entry)}
	for n, v := range entry.Workgroup {
		z.collect(leaf{variable: v, typ: h.pointee(v), count: quantity{known: 1}})
		// Explicitly laid out blocks overlap, so two must not be written at once.
		if n == len(entry.Workgroup)-1 || h.hasDecoration(h.pointee(v).ID(), spirv.DecorationBlock) {
			z.flush()
		}
	}
	h.f.Return(0)
	return h.f.ID
}

// localIndex loads the local invocation index, from a new input unless the entry point has one.
func (h *hardener) localIndex(entry Entry) spirv.ID {
	variable := entry.LocalIndex
	if variable == 0 {
		variable = h.b.Variable(spirv.StorageClassInput, h.b.Uint(32), 0)
		h.b.Name(variable, "local_invocation_index")
		h.b.Decorate(variable, spirv.DecorationBuiltIn, uint32(spirv.BuiltInLocalInvocationIndex))
		h.b.AddInterface(entry.Function, variable)
	}
	return h.unsigned(h.f.Load(variable), spirv.OpUConvert)
}

// quantity is a count that is known, or else the value id, which depends on specialisation.
type quantity struct {
	known uint32
	id    spirv.ID
}

func (h *hardener) quantityOf(constant spirv.ID) quantity {
	if n, ok := h.constant(constant); ok {
		return quantity{known: uint32(min(n, math.MaxInt32))}
	}
	return quantity{id: h.unsigned(constant, spirv.OpUConvert)}
}

func (h *hardener) valueOf(q quantity) spirv.ID {
	if q.id != 0 {
		return q.id
	}
	return h.b.ConstUint(q.known)
}

func (h *hardener) product(a, b quantity) quantity {
	switch {
	case a.id == 0 && b.id == 0:
		return quantity{known: uint32(min(uint64(a.known)*uint64(b.known), math.MaxInt32))}
	case a.known == 1:
		return b
	case b.known == 1:
		return a
	}
	return quantity{id: h.f.Op(spirv.OpIMul, h.b.Uint(32), h.valueOf(a), h.valueOf(b))}
}

// invocations returns the size of a workgroup.
func (h *hardener) invocations(entry Entry) quantity {
	total := quantity{known: 1}
	for _, size := range entry.Size {
		if h.types.OfValue(size).Scalars == 1 {
			total = h.product(total, h.quantityOf(size))
			continue
		}
		for _, component := range h.components(size, 3) {
			total = h.product(total, quantity{id: component})
		}
	}
	return total
}

// leaf is a part of a variable that is zeroed by one store for each of count instances.
type leaf struct {
	variable spirv.ID
	typ      *types.Type
	steps    []step
	count    quantity
}

// step selects a member of a structure, or if length is set, any element of an array.
type step struct {
	member uint32
	length quantity
}

type zeroer struct {
	*hardener
	first  spirv.ID // the local invocation index
	stride quantity // the number of invocations
	leaves []leaf
}

// maxLeaves bounds the code, since nested structures can have exponentially
// many leaves. Past it, whatever is left is stored whole.
const maxLeaves = 1024

func (z *zeroer) collect(l leaf) {
	switch t := l.typ; {
	case t.Kind == types.Array, t.Kind == types.Vector && t.Len == 0: // no constant can have a specialised length
		length := z.quantityOf(t.Decl.ID(1))
		z.collect(leaf{l.variable, t.Elem, append(slices.Clip(l.steps), step{length: length}), z.product(l.count, length)})
	case len(t.Members) > 0 && len(z.leaves) < maxLeaves:
		for i, m := range t.Members {
			z.collect(leaf{l.variable, m.Type, append(slices.Clip(l.steps), step{member: uint32(i)}), l.count})
		}
	default:
		z.leaves = append(z.leaves, l)
	}
}

// flush zeroes the leaves so far, with one loop for each run that has the same
// count, and then waits for the workgroup.
func (z *zeroer) flush() {
	for rest := z.leaves; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].count == rest[0].count {
			n++
		}
		z.share(rest[0].count, func(instance spirv.ID) {
			for _, l := range rest[:n] {
				z.store(l, instance)
			}
		})
		rest = rest[n:]
	}
	z.leaves = z.leaves[:0]
	semantics := spirv.MemorySemanticsAcquireRelease | spirv.MemorySemanticsWorkgroupMemory
	if z.hasVulkanModel() {
		semantics |= spirv.MemorySemanticsMakeAvailable | spirv.MemorySemanticsMakeVisible
	}
	scope := z.b.ConstUint(uint32(spirv.ScopeWorkgroup))
	z.f.Op(spirv.OpControlBarrier, 0, scope, scope, z.b.ConstUint(uint32(semantics)))
}

// share emits body so that it runs once for each instance below count.
func (z *zeroer) share(count quantity, body func(instance spirv.ID)) {
	f, u32 := z.f, z.b.Uint(32)
	below := func(i spirv.ID) spirv.ID { return f.Op(spirv.OpULessThan, z.b.Bool(), i, z.valueOf(count)) }
	switch {
	case count == z.stride:
		body(z.first)
	case count.id == 0 && count.known <= max(z.stride.known, 1):
		f.If(below(z.first), func() { body(z.first) }, nil)
	default:
		// The counter starts at zero, not at the index, so that it is uniform, and where the
		// invocations divide the count evenly, so is the loop.
		counter, even := f.Variable(u32, z.b.ConstUint(0)), count.id == 0 && z.stride.known != 0 && count.known%z.stride.known == 0
		f.Loop(func() spirv.ID { return below(f.Load(counter)) }, func(_, _ spirv.ID) {
			instance := f.Op(spirv.OpIAdd, u32, f.Load(counter), z.first)
			if even {
				body(instance)
			} else {
				f.If(below(instance), func() { body(instance) }, nil)
			}
		}, func() { f.Store(counter, f.Op(spirv.OpIAdd, u32, f.Load(counter), z.valueOf(z.stride))) })
	}
}

func (z *zeroer) hasVulkanModel() bool {
	return z.x != nil && z.x.MemoryModel == spirv.MemoryModelVulkan
}

func (z *zeroer) store(l leaf, instance spirv.ID) {
	u32, indices := z.b.Uint(32), make([]spirv.ID, len(l.steps))
	isArray := func(s step) bool { return s.length != quantity{} }
	outermost := slices.IndexFunc(l.steps, isArray)
	for i, s := range slices.Backward(l.steps) {
		switch {
		case !isArray(s):
			indices[i] = z.b.ConstUint(s.member)
		case i == outermost:
			indices[i] = instance
		default:
			indices[i] = z.f.Op(spirv.OpUMod, u32, instance, z.valueOf(s.length))
			instance = z.f.Op(spirv.OpUDiv, u32, instance, z.valueOf(s.length))
		}
	}
	pointer := l.variable
	if t := z.types.OfValue(pointer); t.IsUntyped() {
		pointer = z.f.Op(spirv.OpUntypedAccessChainKHR, t.ID(), append([]spirv.ID{z.pointee(pointer).ID(), pointer}, indices...)...)
	} else if len(indices) > 0 {
		pointer = z.f.AccessChain(l.typ.ID(), pointer, indices...)
	}
	words := spirv.Words(pointer, z.zero(l.typ))
	if z.hasVulkanModel() {
		words = append(words, uint32(spirv.MemoryAccessNonPrivatePointer))
	}
	z.f.Emit(spirv.OpStore, 0, words...)
}

// zero returns the zero of a type. A module may store narrow numbers without
// the capability to have constants of them, and then must convert a wide one.
func (z *zeroer) zero(t *types.Type) spirv.ID {
	switch scalar := t.Scalar(); {
	case t.Kind > types.Vector || scalar.Width == 0 || scalar.Width >= 32:
		return z.b.ConstNull(t.ID())
	case scalar.Kind == types.Float:
		return z.f.Op(spirv.OpFConvert, t.ID(), z.b.ConstNull(z.shaped(t, z.b.Float(32))))
	}
	return z.f.Op(spirv.OpSConvert, t.ID(), z.b.ConstNull(z.shaped(t, z.b.Uint(32))))
}
