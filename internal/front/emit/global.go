package emit

import (
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// global is a module-scope variable or override that has been declared.
type global struct {
	id      spirv.ID
	wrapped bool        // it is the only member of a block
	word    *types.Type // the element of the array that it is declared as, if it is; see words.go
	pinned  bool        // an override that cannot be specialised; see override.go
	late    bool        // an override that the entry point has to compute
}

var storageClasses = [...]spirv.StorageClass{
	types.Function:  spirv.StorageClassFunction,
	types.Private:   spirv.StorageClassPrivate,
	types.Workgroup: spirv.StorageClassWorkgroup,
	types.Uniform:   spirv.StorageClassUniform,
	types.Storage:   spirv.StorageClassStorageBuffer,
	types.Immediate: spirv.StorageClassPushConstant,
	types.Handle:    spirv.StorageClassUniformConstant,
}

func isBlock(space types.Space) bool { return types.Uniform <= space && space <= types.Immediate }

// variable declares a module-scope var when it is first needed.
func (e *emitter) variable(v *tree.Variable) *global {
	g := &e.globals[v.Slot]
	if g.id != 0 {
		return g
	}
	var t, initializer spirv.ID
	switch {
	case v.Type.Kind == types.KindBuffer:
		t = e.wordsType(v, g)
	case v.Space == types.Uniform && v.Layout == types.Std430 && !e.StandardLayout && !e.fitsStd140(v.Type):
		t, e.retyped = e.wordsType(v, g), true
	case isBlock(v.Space):
		t = e.blockType(v, g)
	default:
		t = e.typeOf(v.Type)
	}
	if v.Init != nil && v.Init.Phase == tree.Compile {
		initializer = e.literal(v.Init.Value)
	} else if v.Space == types.Workgroup && e.ZeroWorkgroup {
		initializer = e.b.ConstNull(t)
	}
	if v.Space == types.Private || v.Space == types.Workgroup { // for the reasons of variableAt
		e.b.Declare(e.line(v.Span))
		defer e.b.Declare(spirv.Instruction{Op: spirv.OpNoLine})
	}
	g.id = e.b.Variable(storageClasses[v.Space], t, initializer)
	e.describe(g.id, v)
	if v.Space >= types.Uniform && v.Space != types.Immediate {
		e.decorateResource(g.id, v)
	}
	return g
}

// line returns the OpLine of a declaration.
func (e *emitter) line(s report.Span) spirv.Instruction {
	p := e.log.Origin(s)
	return spirv.Instruction{Op: spirv.OpLine, Operands: []uint32{uint32(e.files[p.File]), uint32(p.Line), uint32(p.Column)}}
}

// describe gives id the name and the precision of v.
func (e *emitter) describe(id spirv.ID, v *tree.Variable) {
	if v.Name != "" {
		e.b.Name(id, v.Name)
		e.lastNamed = max(e.lastNamed, id)
	}
	if v.Relaxed {
		e.b.Decorate(id, spirv.DecorationRelaxedPrecision)
	}
}

func (e *emitter) blockType(v *tree.Variable, g *global) spirv.ID {
	t := v.Type
	if g.wrapped = t.Kind != types.KindStruct; g.wrapped {
		// One name for all three lets a finding say v[3] rather than v.v[3].
		t = types.Struct(v.Name, []types.Member{{Name: v.Name, Type: t}})
	}
	if t.HasHalf() {
		e.halfStorage(v.Space)
	}
	id := e.structType(typeKey{t, true, v.Layout})
	e.b.Decorate(id, spirv.DecorationBlock)
	return id
}

func (e *emitter) halfStorage(space types.Space) {
	e.extension("SPV_KHR_16bit_storage", spirv.Version1_3)
	switch space {
	case types.Uniform:
		e.b.Capability(spirv.CapabilityUniformAndStorageBuffer16BitAccess)
	case types.Storage:
		e.b.Capability(spirv.CapabilityStorageBuffer16BitAccess)
	case types.Immediate:
		e.b.Capability(spirv.CapabilityStoragePushConstant16)
	}
}

func (e *emitter) decorateResource(id spirv.ID, v *tree.Variable) {
	e.b.Decorate(id, spirv.DecorationDescriptorSet, v.Group)
	e.b.Decorate(id, spirv.DecorationBinding, v.Binding)
	var access types.Access // SPIR-V gives none to what can only be read
	if v.Type.Image.Format != "" {
		access = v.Type.Access
	} else if v.Space == types.Storage {
		e.extension("SPV_KHR_storage_buffer_storage_class", spirv.Version1_3)
		access = v.Access
	}
	switch access {
	case types.Read:
		e.b.Decorate(id, spirv.DecorationNonWritable)
	case types.Write:
		e.b.Decorate(id, spirv.DecorationNonReadable)
	case types.ReadWrite:
		e.shared = append(e.shared, v)
	}
}

// decorateCoherent marks the resources through which a barrier has to make
// writes visible. Without such a barrier, coherence would only slow them down.
func (e *emitter) decorateCoherent() {
	for _, v := range e.shared {
		memory := spirv.MemorySemanticsUniformMemory
		if v.Space == types.Handle {
			memory = spirv.MemorySemanticsImageMemory
		}
		if e.ordered&memory != 0 {
			e.b.Decorate(e.globals[v.Slot].id, spirv.DecorationCoherent)
		}
	}
}
