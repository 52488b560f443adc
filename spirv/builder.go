package spirv

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/slab"
)

// Builder emits a module. Its methods can be called in any order: each
// instruction goes to the section where the specification (2.4) wants it, and
// capabilities, extensions, imports, strings, types, constants and decorations
// that are asked for twice are emitted once. It does not validate.
type Builder struct {
	header    Module
	sections  [sectionCount]list
	functions []*FunctionBuilder
	defs      idTable[*Instruction]
	unique    instructionSet
	strided   map[stridedArray]ID
	glsl      ID   // the import of GLSL.std.450, once it has been used
	unordered bool // some variable may come before its initializer

	// What is likely to be adjacent in the module comes from the same pool.
	sectionPools             [sectionCount]pool
	heads, variables, bodies pool
	words                    slab.Of[uint32]
}

// Section is a part of a module's logical layout (specification 2.4).
type Section uint8

// The sections, in the order in which a module has them.
const (
	SectionCapabilities Section = iota
	SectionExtensions
	SectionImports
	SectionMemoryModel
	SectionEntryPoints
	SectionExecutionModes
	SectionSources
	SectionNames
	SectionProcesses
	SectionAnnotations
	SectionGlobals // types, constants and variables
	SectionFunctions

	sectionCount = SectionFunctions
)

// Section returns the first section in which op can appear. Of those that can
// be among the globals, some can be in functions too.
func (op Op) Section() Section {
	switch op {
	case OpCapability, OpConditionalCapabilityINTEL:
		return SectionCapabilities
	case OpExtension, OpConditionalExtensionINTEL:
		return SectionExtensions
	case OpExtInstImport:
		return SectionImports
	case OpMemoryModel, OpSamplerImageAddressingModeNV:
		return SectionMemoryModel
	case OpEntryPoint, OpConditionalEntryPointINTEL:
		return SectionEntryPoints
	case OpExecutionMode, OpExecutionModeId:
		return SectionExecutionModes
	case OpString, OpSource, OpSourceContinued, OpSourceExtension:
		return SectionSources
	case OpName, OpMemberName:
		return SectionNames
	case OpModuleProcessed:
		return SectionProcesses
	case OpVariable, OpUntypedVariableKHR, OpUndef, OpLine, OpNoLine, OpExtInst, OpExtInstWithForwardRefsKHR,
		OpTypeForwardPointer, OpTypeStructContinuedINTEL, OpConstantCompositeContinuedINTEL, OpSpecConstantCompositeContinuedINTEL,
		OpAsmTargetINTEL, OpAsmINTEL, OpAliasDomainDeclINTEL, OpAliasScopeDeclINTEL, OpAliasScopeListDeclINTEL, OpPoisonKHR:
		return SectionGlobals
	}
	switch {
	case op.Class() == ClassAnnotation:
		return SectionAnnotations
	case op.IsType() || op.IsConstant():
		return SectionGlobals
	}
	return SectionFunctions
}

// NewBuilder returns a builder of a module that has the Shader capability and
// the Logical GLSL450 memory model.
func NewBuilder(version Version) *Builder {
	b := &Builder{header: Module{Version: version, Bound: 1}, unique: newInstructionSet()}
	b.defs.dense = make([]*Instruction, 1, 256)
	b.Capability(CapabilityShader)
	b.MemoryModel(AddressingModelLogical, MemoryModelGLSL450)
	return b
}

// Rewrite returns a builder that starts as a copy of the indexed module, which
// must be valid. Ids keep their numbers, so the index still describes them, and
// the module's undecorated types and constants are reused.
func Rewrite(x *Index) *Builder {
	m := x.Module
	b := &Builder{header: *m, unique: newInstructionSet(), defs: newIDTable[*Instruction](m)}
	b.header.Instructions, b.header.Bound = nil, 1 // the bound is found again, since the header's may be huge
	all := cloneInstructions(m.Instructions)
	for i := range all {
		b.define(&all[i])
		b.header.Bound = max(b.header.Bound, all[i].Result+1)
	}
	end := len(all)
	if len(x.Functions) > 0 {
		end = x.Functions[0].Start
	}
	// A line just before a function belongs to it, and must not pass to new globals.
	for end > 0 && end < len(all) && all[end-1].Op == OpLine {
		end--
	}
	for i := range all[:end] {
		inst := &all[i]
		b.sections[min(inst.Op.Section(), SectionGlobals)].add(all[i : i+1])
		if len(x.AllDecorations(inst.Result)) == 0 && reusable(inst.Op) {
			if slot := b.unique.find(inst.Op, inst.Type, inst.Operands); slot.inst == nil {
				slot.inst = inst
			}
		}
	}
	for i := range x.Functions {
		b.functions = append(b.functions, b.adopt(&x.Functions[i], all, end))
		end = x.Functions[i].End
	}
	if n := len(b.functions); n > 0 {
		b.functions[n-1].after = all[end:]
	}
	return b
}

// cloneInstructions makes a deep copy in two allocations.
func cloneInstructions(from []Instruction) []Instruction {
	all, size := slices.Clone(from), 0
	for i := range all {
		size += len(all[i].Operands)
	}
	words := make([]uint32, size)
	for i := range all {
		n := copy(words, all[i].Operands)
		all[i].Operands, words = words[:n:n], words[n:]
	}
	return all
}

// reusable reports whether two instructions that differ only in their result mean the same.
func reusable(op Op) bool {
	switch op {
	case OpCapability, OpExtension, OpExtInstImport, OpString, OpUndef, OpDecorate, OpMemberDecorate:
		return true
	}
	return op.IsType() && op != OpTypeStruct || op.IsConstant() && !op.IsSpecConstant()
}

// Module returns what has been built so far.
func (b *Builder) Module() *Module {
	m := b.header
	m.Instructions = make([]Instruction, 0, b.size())
	for i := range SectionGlobals {
		m.Instructions = b.sections[i].appendTo(m.Instructions)
	}
	m.Instructions = b.appendGlobals(m.Instructions)
	for _, f := range b.functions {
		m.Instructions = f.appendTo(m.Instructions)
	}
	return &m
}

func (b *Builder) size() (instructions int) {
	for i := range b.sections {
		instructions += b.sections[i].len()
	}
	for _, f := range b.functions {
		instructions += f.head.len() + f.variables.len() + f.body.len() + 1 + len(f.after)
	}
	return instructions
}

// appendGlobals appends the globals in order, except that an initializer that
// was declared after its variable moves up, with what it is made of.
func (b *Builder) appendGlobals(all []Instruction) []Instruction {
	globals := &b.sections[SectionGlobals]
	if !b.unordered {
		return globals.appendTo(all)
	}
	done := make(map[*Instruction]bool, globals.len())
	var emit func(*Instruction)
	emit = func(inst *Instruction) {
		if done[inst] {
			return
		}
		done[inst] = true
		if inst.Op == OpVariable || inst.Op.IsConstant() {
			emit(b.Def(inst.Type))
			for _, id := range inst.IDs(nil) {
				if def := b.Def(id); def != nil && def.Op.Section() == SectionGlobals {
					emit(def)
				}
			}
		}
		all = append(all, *inst)
	}
	for inst := range globals.all() {
		emit(inst)
	}
	return all
}

// SetInitializer gives a global variable a constant as its initial value.
func (b *Builder) SetInitializer(variable, initializer ID) {
	def := b.Def(variable)
	def.Operands = []uint32{def.Operands[0], uint32(initializer)}
	b.unordered = true
}

// NewID returns an unused id.
func (b *Builder) NewID() ID {
	id := b.header.Bound
	b.header.Bound++
	b.defs.extend(id)
	return id
}

// TypeOf returns the type of a value, or zero if id is not one.
func (b *Builder) TypeOf(id ID) ID {
	if def := b.Def(id); def != nil {
		return def.Type
	}
	return 0
}

// Def returns the instruction that defines id, or nil if there is none yet.
func (b *Builder) Def(id ID) *Instruction { return b.defs.get(id) }

// Declare adds an instruction that belongs outside functions to the end of its
// section, even if it is there already. It gives the instruction a result if it
// needs one and has none, and returns the result.
func (b *Builder) Declare(inst Instruction) ID { return b.declare(inst).Result }

func (b *Builder) declare(inst Instruction) *Instruction {
	section := min(inst.Op.Section(), SectionGlobals)
	return b.add(&b.sections[section], &b.sectionPools[section], inst)
}

// add appends inst to a list.
func (b *Builder) add(to *list, memory *pool, inst Instruction) *Instruction {
	run := memory.put(inst)
	to.add(run)
	b.define(&run[0])
	return &run[0]
}

// define gives inst a result if it lacks one, and records where that is defined.
func (b *Builder) define(inst *Instruction) {
	if inst.Result == 0 && inst.Op.Info().HasResult {
		inst.Result = b.NewID()
	}
	if inst.Result != 0 {
		b.defs.set(inst.Result, inst)
	}
}

// join returns operands in the builder's own memory: some words, and then ids.
func (b *Builder) join(ids []ID, first ...uint32) []uint32 {
	words := b.words.Make(len(first) + len(ids))
	copy(words, first)
	for i, id := range ids {
		words[len(first)+i] = uint32(id)
	}
	return words
}

// joinString is join for a literal string.
func (b *Builder) joinString(s string, first ...uint32) []uint32 {
	return AppendString(append(b.words.Make(len(first) + len(s)/4 + 1)[:0], first...), s)
}

// Unique is [Builder.Declare], unless an equal instruction was declared by
// Unique before: then it returns that one's result.
func (b *Builder) Unique(op Op, typ ID, operands ...uint32) ID {
	slot := b.unique.find(op, typ, operands)
	if slot.inst == nil {
		slot.inst = b.declare(Instruction{Op: op, Type: typ, Operands: b.words.List(operands...)})
	}
	return slot.inst.Result
}

// uniqueAfter is [Builder.Unique] for operands that come in two parts.
func uniqueAfter[T ID | uint32](b *Builder, op Op, typ ID, rest []T, first ...uint32) ID {
	operands := append(make([]uint32, 0, 16), first...)
	for _, w := range rest {
		operands = append(operands, uint32(w))
	}
	return b.Unique(op, typ, operands...)
}

// Capability declares a capability.
func (b *Builder) Capability(c Capability) { b.Unique(OpCapability, 0, uint32(c)) }

// Extension declares an extension.
func (b *Builder) Extension(name string) { b.Unique(OpExtension, 0, AppendString(nil, name)...) }

// Import returns the id of an extended instruction set.
func (b *Builder) Import(name string) ID {
	return b.Unique(OpExtInstImport, 0, AppendString(nil, name)...)
}

// MemoryModel sets the addressing and memory models.
func (b *Builder) MemoryModel(addressing AddressingModel, memory MemoryModel) {
	b.sections[SectionMemoryModel] = list{}
	b.Declare(Instruction{Op: OpMemoryModel, Operands: []uint32{uint32(addressing), uint32(memory)}})
}

// EntryPoint declares an entry point. Its interface is the Input and Output
// variables that it uses, and from SPIR-V 1.4 on, all the global ones.
func (b *Builder) EntryPoint(model ExecutionModel, function ID, name string, variables ...ID) {
	operands := AppendString([]uint32{uint32(model), uint32(function)}, name)
	b.Declare(Instruction{Op: OpEntryPoint, Operands: append(operands, Words(variables...)...)})
}

// AddInterface adds a variable to the interface of each entry point that
// function has, if it is not there.
func (b *Builder) AddInterface(function, variable ID) {
	for entry := range b.sections[SectionEntryPoints].all() {
		if entry.ID(1) != function {
			continue
		}
		if _, next := entry.StringAt(2); !slices.Contains(entry.Operands[next:], uint32(variable)) {
			entry.Operands = append(entry.Operands, uint32(variable))
		}
	}
}

// ExecutionMode declares a mode of an entry point, with OpExecutionModeId if
// the mode's operands are ids.
func (b *Builder) ExecutionMode(function ID, mode ExecutionMode, operands ...uint32) {
	op := OpExecutionMode
	if KindExecutionMode.Enumerant(uint32(mode)).TakesIDs() {
		op = OpExecutionModeId
	}
	uniqueAfter(b, op, 0, operands, uint32(function), uint32(mode))
}

// String returns the id of an OpString.
func (b *Builder) String(s string) ID { return b.Unique(OpString, 0, AppendString(nil, s)...) }

// Source records the source language, and embeds a file's text, however long,
// for diagnostics. It returns the id that [FunctionBuilder.Line] takes.
func (b *Builder) Source(language SourceLanguage, version uint32, file, text string) ID {
	id := b.String(file)
	inst := Instruction{Op: OpSource, Operands: []uint32{uint32(language), version, uint32(id)}}
	for first := true; first || text != ""; first = false {
		const longest = 4*(MaxWordCount-4) - 1
		n := min(len(text), longest)
		for n < len(text) && n > longest-3 && text[n]&0xc0 == 0x80 { // keep UTF-8 sequences whole
			n--
		}
		if n > 0 {
			inst.Operands = AppendString(inst.Operands, text[:n])
		}
		b.Declare(inst)
		inst, text = Instruction{Op: OpSourceContinued}, text[n:]
	}
	return id
}

// Name gives id a name for debugging.
func (b *Builder) Name(id ID, name string) {
	b.Declare(Instruction{Op: OpName, Operands: b.joinString(name, uint32(id))})
}

// MemberName names a member of a structure.
func (b *Builder) MemberName(structure ID, member int, name string) {
	b.Declare(Instruction{Op: OpMemberName, Operands: b.joinString(name, uint32(structure), uint32(member))})
}

// Decorate decorates id, with OpDecorateId if the decoration's operands are ids.
func (b *Builder) Decorate(id ID, d Decoration, operands ...uint32) {
	op := OpDecorate
	if KindDecoration.Enumerant(uint32(d)).TakesIDs() {
		op = OpDecorateId
	}
	uniqueAfter(b, op, 0, operands, uint32(id), uint32(d))
}

// DecorateMember decorates a member of a structure.
func (b *Builder) DecorateMember(structure ID, member int, d Decoration, operands ...uint32) {
	uniqueAfter(b, OpMemberDecorate, 0, operands, uint32(structure), uint32(member), uint32(d))
}

// Variable declares a global variable that holds a value of type typ. The
// initializer may be zero.
func (b *Builder) Variable(class StorageClass, typ, initializer ID) ID {
	return b.Declare(b.variable(class, typ, initializer))
}

func (b *Builder) variable(class StorageClass, typ, initializer ID) Instruction {
	inst := Instruction{Op: OpVariable, Type: b.Pointer(class, typ), Operands: b.words.List(uint32(class))}
	if initializer != 0 {
		inst.Operands = append(inst.Operands, uint32(initializer))
	}
	return inst
}
