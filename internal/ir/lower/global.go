package lower

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// globals is the memory that invocations share.
type globals struct {
	// blocks are the workgroup variables with explicit layouts. Those that
	// share memory all start at the first byte of blockRegion.
	blocks      []spirv.ID
	blockRegion ir.RegionID

	workgroupBytes uint64
	descriptors    uint64
	bufferFlags    *ir.Flags // see anyBufferFlags

	qualified map[blockMember]*spirv.Instruction // see asDeclared

	// firstAddressed will hold the number of the first region past the kernel's own.
	firstAddressed *pointer
}

// binding is a resource variable that the kernel uses.
type binding struct {
	Binding
	bound  Bound
	name   string
	block  *shape // of a buffer
	access ir.Access
}

// descriptor is one resource.
type descriptor struct {
	binding *binding
	index   ir.Value // in its array; zero if there is none
}

// inPrologue has what build emits run before the entry point's first instruction.
func (l *lowerer) inPrologue(build func()) {
	mark := len(l.trail)
	body := l.b.Nested(build) // which may use other globals, and so add to the prologue itself
	l.prologue = append(l.prologue, body...)
	l.forget(mark)
}

func (l *lowerer) addRegion(r ir.Region, contents *shape) ir.RegionID {
	id := l.f.AddRegion(r)
	all := &l.result.contents
	*all = append(append(*all, make([]*shape, int(id)-len(*all))...), contents)
	return id
}

// global lowers an OpVariable that is outside any function.
func (l *lowerer) global(in *spirv.Instruction) value {
	t, user := l.typeOf(in.Type), l.place
	l.place = l.ix.Place(in.Result)
	data, _ := l.Types.Variable(in)
	if l.require(data); t.IsUntyped() && (data == types.None || t.Class == spirv.StorageClassPrivate || t.Class == spirv.StorageClassInput) {
		l.refuse("%v in the storage class %v", in.Op, t.Class)
	}
	var p *pointer
	switch t.Class {
	case spirv.StorageClassPrivate, spirv.StorageClassInput:
		l.inPrologue(func() {
			l.b.Site = l.siteAt(l.place)
			if p = l.declare(in); t.Class == spirv.StorageClassInput {
				l.store(p, l.input(in.Result, p.shape.Type))
			}
		})
	case spirv.StorageClassWorkgroup:
		p = l.workgroupVariable(in, data)
	case spirv.StorageClassPushConstant:
		s, name := l.shapeOf(data, types.Explicit), l.resourceName(in.Result, data, "push")
		if l.result.PushConstants == 0 {
			l.result.PushConstants = l.addRegion(ir.Region{Name: name, Size: l.options.PushSize}, s)
		}
		p = l.regionPointer(s, l.b.U32(uint32(l.result.PushConstants)), ir.Access{Flags: ir.Invariant}, instanceName(name, s.Type))
	case spirv.StorageClassStorageBuffer, spirv.StorageClassUniform, spirv.StorageClassUniformConstant:
		p = l.resource(in.Result, t)
	default:
		l.refuse("the storage class %v", t.Class)
	}
	l.place = user
	return value{typ: t, ptr: p}
}

// instanceName returns what the paths into a block start with: nothing, if the
// block only wraps a member of the same name, as a WGSL variable's does.
func instanceName(name string, t *typ) string {
	if len(t.Members) == 1 && t.Members[0].Name == name {
		return ""
	}
	return name
}

func (l *lowerer) resourceName(id spirv.ID, t *typ, otherwise string) string {
	if name := cmp.Or(l.ix.Name(id), t.Name); name != "" {
		return name
	}
	return cmp.Or(l.symbols()[id], otherwise)
}

// dataType returns what a variable holds.
func (m *Module) dataType(variable spirv.ID) *typ {
	t, _ := m.Types.Variable(m.ix.Def(variable))
	return t
}

func (m *Module) workgroupBlocks(entry *spirv.EntryPoint) (blocks []spirv.ID) {
	for _, id := range entry.Interface {
		if m.Types.OfValue(id).Class == spirv.StorageClassWorkgroup && m.ix.HasDecoration(m.dataType(id).ID(), spirv.DecorationBlock) &&
			slices.Contains(m.ix.Capabilities, spirv.CapabilityWorkgroupMemoryExplicitLayoutKHR) {
			blocks = append(blocks, id)
		}
	}
	return blocks
}

// workgroupLayout ignores the layout decorations that older compilers put on any type.
func (l *lowerer) workgroupLayout() types.Rule {
	if len(l.blocks) > 0 {
		return types.Explicit
	}
	return types.Packed
}

func (l *lowerer) workgroupVariable(in *spirv.Instruction, t *typ) *pointer {
	s, name := l.shapeOf(t, l.workgroupLayout()), l.resourceName(in.Result, t, in.Result.String())
	region := l.blockRegion
	if !slices.Contains(l.blocks, in.Result) || !l.Types.SharesWorkgroupMemory(in) {
		region = l.workgroupRegion(name, s, s.Size)
	} else if region == 0 {
		var largest uint64
		for _, block := range l.blocks {
			if l.Types.SharesWorkgroupMemory(l.ix.Def(block)) {
				largest = max(largest, l.shapeOf(l.dataType(block), types.Explicit).Size)
			}
		}
		region = l.workgroupRegion(name, s, largest)
		l.blockRegion, l.result.aliases = region, map[ir.SiteID]variable{}
	}
	a := l.classAccess(ir.Workgroup, ir.ClassWorkgroup)
	a.Flags |= accessFlags(l.ix.Decorations(in.Result))
	p := l.regionPointer(s, l.b.U32(uint32(region)), a, name)
	if p.trace != nil && region == l.blockRegion {
		p.trace.block = &variable{name, s}
	}
	if _, initializer := l.Types.Variable(in); initializer != 0 {
		l.initializeWorkgroup(p, initializer)
	}
	return p
}

func (l *lowerer) workgroupRegion(name string, s *shape, size uint64) ir.RegionID {
	l.workgroupBytes += size
	l.limit(l.workgroupBytes, limits.WorkgroupBytes, "bytes of workgroup memory")
	return l.addRegion(ir.Region{Name: name, Space: ir.Workgroup, Size: uint32(size)}, s)
}

// initializeWorkgroup has nothing to do but tell the checker, as regions start as zeros.
func (l *lowerer) initializeWorkgroup(p *pointer, initializer spirv.ID) {
	if l.ix.Def(initializer).Op != spirv.OpConstantNull {
		l.refuse("a workgroup variable with an initialiser other than OpConstantNull")
	}
	if !l.options.Check {
		return
	}
	q := *p
	q.access.Flags, q.access.Scope = ir.NonPrivate|ir.Coherent, ir.ScopeWorkgroup
	l.inPrologue(func() {
		l.b.Site = l.siteAt(l.place)
		l.b.If(l.with(ir.OpEq, l.f.Builtin(ir.LocalIndex), 0), func() { l.store(&q, l.zero(q.shape.Type)) }, nil)
		l.b.Emit(ir.OpBarrier, 0).Access = &ir.Access{
			Scope: ir.ScopeWorkgroup, Classes: ir.ClassWorkgroup,
			Semantics: ir.Acquire | ir.Release | ir.MakeAvailable | ir.MakeVisible,
		}
	})
}

// resource declares the regions of a variable with a descriptor set and a binding.
func (l *lowerer) resource(id spirv.ID, pointerType *typ) *pointer {
	t := l.dataType(id)
	b := &binding{Binding: Binding{Variable: id, Count: 1}, bound: l.options.Bound[id]}
	b.Set, _ = l.ix.Decoration(id, spirv.DecorationDescriptorSet)
	b.Binding.Binding, _ = l.ix.Decoration(id, spirv.DecorationBinding)
	each := t
	if t.Kind == types.Array {
		each, b.Count = t.Elem, cmp.Or(t.Len, b.bound.Count)
	}
	switch {
	case each.Kind == types.Array:
		l.refuse("an array of arrays of descriptors")
	case each.IsOpaque():
		b.access = l.classAccess(ir.Buffer, ir.ClassImage)
	case pointerType.Class == spirv.StorageClassUniformConstant:
		l.refuse("a uniform variable outside a block")
	case pointerType.Class == spirv.StorageClassUniform && !l.ix.HasDecoration(each.ID(), spirv.DecorationBufferBlock):
		b.access, b.block = ir.Access{Class: ir.ClassBuffer, Flags: ir.Invariant}, l.shapeOf(each, types.Explicit)
	default:
		b.access, b.block = l.classAccess(ir.Buffer, ir.ClassBuffer), l.shapeOf(each, types.Explicit)
	}
	b.access.Flags |= accessFlags(l.ix.Decorations(id))
	b.name = l.resourceName(id, each, fmt.Sprintf("(binding %d:%d)", b.Set, b.Binding.Binding))
	l.addBinding(b, t.Kind == types.Array)

	p := l.regionPointer(l.shapeOf(t, types.Explicit), l.b.U32(uint32(b.Region)), b.access, instanceName(b.name, t))
	if p.descriptor = (descriptor{b, l.b.U32(0)}); t.Kind == types.Array {
		p.home = inDescriptors
	}
	return p
}

func (l *lowerer) addBinding(b *binding, arrayed bool) {
	l.descriptors += uint64(b.Count)
	l.limit(l.descriptors, limits.Descriptors, "descriptors")
	b.Region = ir.RegionID(len(l.f.Regions))
	for i := range b.Count {
		name := b.name
		if arrayed {
			name = fmt.Sprintf("%s[%d]", name, i)
		}
		l.addRegion(ir.Region{Name: name, Size: b.bound.Size}, b.block)
	}
	if b.block == nil {
		b.Params = l.addRegion(ir.Region{Name: "sizes of " + b.name, Size: uint32(b.Count) * texel.ParamsSize}, nil)
	}
	l.result.Bindings = append(l.result.Bindings, b.Binding)
}

// memoryAccess returns how a resource is accessed, but for the size and the address.
func (l *lowerer) memoryAccess(b *binding) ir.Access { return b.access }

// region returns the number of a descriptor's region, or zero if its index is out of range.
func (l *lowerer) region(d descriptor) ir.Value {
	inside := l.with(ir.OpULt, d.index, uint64(d.binding.Count))
	return l.choose(inside, l.with(ir.OpAdd, d.index, uint64(d.binding.Region)), l.b.U32(0))
}

func (l *lowerer) selectDescriptor(p *pointer, index ir.Value) *pointer {
	q := *p
	q.shape, q.home, q.descriptor.index = p.shape.Elem, inMemory, index
	q.Region = l.region(q.descriptor)
	return &q
}

func (l *lowerer) loadDescriptor(p *pointer) value {
	v := value{typ: p.shape.Type}
	if v.typ.Kind == types.Array {
		v.ptr = p
		return v
	}
	l.follow(p)
	if v.typ.Kind != types.Sampler {
		v.image = p.descriptor
	}
	if v.typ.Kind != types.Image {
		v.sampler = p.descriptor
	}
	return v
}

// anyBufferFlags returns the flags for a variable pointer, which has lost its
// own: those of every storage buffer that it might point into.
func (l *lowerer) anyBufferFlags() ir.Flags {
	if l.bufferFlags == nil {
		l.bufferFlags = new(ir.Flags)
		for _, in := range l.ix.Variables {
			if t := l.typeOf(in.Type); t.Kind == types.Pointer && t.Class == spirv.StorageClassStorageBuffer {
				t = l.dataType(in.Result).Innermost()
				*l.bufferFlags |= accessFlags(l.ix.Decorations(in.Result)) | accessFlags(l.ix.AllDecorations(t.ID()))
			}
		}
	}
	return *l.bufferFlags
}

func (l *lowerer) finishGlobals() {
	for _, block := range l.blocks {
		if _, initializer := l.Types.Variable(l.ix.Def(block)); l.blockRegion != 0 && initializer != 0 {
			l.value(block) // its initialiser sets the others, even if nothing names it
		}
	}
	if l.firstAddressed != nil {
		l.f.Overflow() // the last region that can be declared
		l.inPrologue(func() { l.b.Set(l.firstAddressed.first, l.b.U32(uint32(len(l.f.Regions)))) })
	}
}
