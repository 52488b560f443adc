package spirv

import (
	"encoding/binary"
	"slices"
)

// Builder emits a module. Its methods can be called in any order: each
// instruction goes to the section where the specification (2.4) wants it, and
// capabilities, extensions, imports, strings, types, constants and decorations
// that are asked for twice are emitted once. It does not validate.
type Builder struct {
	header    Module
	sections  [sectionCount][]Instruction
	functions []*FunctionBuilder
	unique    map[string]ID
	types     idTable[ID]    // of each value
	globals   idTable[int32] // one more than each id's place in the section of globals
	key       []byte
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
	b := &Builder{header: Module{Version: version, Bound: 1}, unique: map[string]ID{}}
	b.types.dense, b.globals.dense = make([]ID, 1, 256), make([]int32, 1, 256)
	b.Capability(CapabilityShader)
	b.MemoryModel(AddressingModelLogical, MemoryModelGLSL450)
	return b
}

// Rewrite returns a builder that starts as a copy of the indexed module, which
// must be valid. Ids keep their numbers, so the index still describes them, and
// the module's undecorated types and constants are reused.
func Rewrite(x *Index) *Builder {
	m := x.Module
	b := &Builder{header: *m, unique: map[string]ID{}, types: newIDTable[ID](m), globals: newIDTable[int32](m)}
	b.header.Instructions, b.header.Bound = nil, 1 // the bound is found again, since the header's may be huge
	all := cloneInstructions(m.Instructions)
	for i := range all {
		b.note(all[i])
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
	for _, inst := range all[:end] {
		b.Declare(inst)
		if len(x.AllDecorations(inst.Result)) == 0 && reusable(inst.Op) {
			b.remember(inst)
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
	for _, section := range b.sections[:SectionGlobals] {
		m.Instructions = append(m.Instructions, section...)
	}
	m.Instructions = b.appendGlobals(m.Instructions)
	for _, f := range b.functions {
		m.Instructions = f.appendTo(m.Instructions)
	}
	return &m
}

func (b *Builder) size() (instructions int) {
	for _, section := range b.sections {
		instructions += len(section)
	}
	for _, f := range b.functions {
		instructions += len(f.head) + len(f.variables) + len(f.body) + 1 + len(f.after)
	}
	return instructions
}

// appendGlobals appends the globals in order, except that an initializer that
// was declared after its variable moves up, with what it is made of.
func (b *Builder) appendGlobals(all []Instruction) []Instruction {
	globals := b.sections[SectionGlobals]
	done := make([]bool, len(globals))
	var emit func(place int32)
	emit = func(place int32) {
		if place < 0 || done[place] {
			return
		}
		done[place] = true
		if inst := &globals[place]; inst.Op == OpVariable || inst.Op.IsConstant() {
			emit(b.globals.get(inst.Type) - 1)
			for _, id := range inst.IDs(nil) {
				emit(b.globals.get(id) - 1)
			}
		}
		all = append(all, globals[place])
	}
	for place := range globals {
		emit(int32(place))
	}
	return all
}

// SetInitializer gives a global variable a constant as its initial value.
func (b *Builder) SetInitializer(variable, initializer ID) {
	def := b.Def(variable)
	def.Operands = []uint32{def.Operands[0], uint32(initializer)}
}

// Version returns the module's version.
func (b *Builder) Version() Version { return b.header.Version }

// NewID returns an unused id.
func (b *Builder) NewID() ID {
	id := b.header.Bound
	b.header.Bound++
	b.types.extend(id)
	b.globals.extend(id)
	return id
}

// TypeOf returns the type of a value, or zero if id is not one.
func (b *Builder) TypeOf(id ID) ID { return b.types.get(id) }

// Def returns the declaration of a type, constant or global variable, or nil.
// The pointer is good until the next declaration.
func (b *Builder) Def(id ID) *Instruction {
	if place := b.globals.get(id); place != 0 {
		return &b.sections[SectionGlobals][place-1]
	}
	return nil
}

// Declare adds an instruction that belongs outside functions to the end of its
// section, even if it is there already. It gives the instruction a result if it
// needs one and has none, and returns the result.
func (b *Builder) Declare(inst Instruction) ID {
	inst = b.note(inst)
	section := min(inst.Op.Section(), SectionGlobals)
	b.sections[section] = append(b.sections[section], inst)
	if section == SectionGlobals && inst.Result != 0 {
		b.globals.set(inst.Result, int32(len(b.sections[section])))
	}
	return inst.Result
}

// Unique is [Builder.Declare], unless an equal instruction was declared by
// Unique before: then it returns that one's result.
func (b *Builder) Unique(op Op, typ ID, operands ...uint32) ID {
	if id, found := b.unique[string(b.keyOf(op, typ, operands))]; found {
		return id
	}
	id := b.Declare(Instruction{Op: op, Type: typ, Operands: slices.Clone(operands)})
	b.unique[string(b.key)] = id
	return id
}

func (b *Builder) remember(inst Instruction) {
	key := b.keyOf(inst.Op, inst.Type, inst.Operands)
	if _, found := b.unique[string(key)]; !found {
		b.unique[string(key)] = inst.Result
	}
}

func (b *Builder) keyOf(op Op, typ ID, operands []uint32) []byte {
	b.key = binary.LittleEndian.AppendUint16(b.key[:0], uint16(op))
	b.key = binary.LittleEndian.AppendUint32(b.key, uint32(typ))
	for _, w := range operands {
		b.key = binary.LittleEndian.AppendUint32(b.key, w)
	}
	return b.key
}

// note gives inst a result if it lacks one, and records the result's type.
func (b *Builder) note(inst Instruction) Instruction {
	if inst.Result == 0 && inst.Op.Info().HasResult {
		inst.Result = b.NewID()
	}
	if inst.Type != 0 {
		b.types.set(inst.Result, inst.Type)
	}
	return inst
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
	b.sections[SectionMemoryModel] = []Instruction{{Op: OpMemoryModel, Operands: []uint32{uint32(addressing), uint32(memory)}}}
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
	for i := range b.sections[SectionEntryPoints] {
		entry := &b.sections[SectionEntryPoints][i]
		if _, next := entry.StringAt(2); entry.ID(1) == function && !slices.Contains(entry.Operands[next:], uint32(variable)) {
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
	b.Unique(op, 0, append([]uint32{uint32(function), uint32(mode)}, operands...)...)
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
	b.Declare(Instruction{Op: OpName, Operands: AppendString([]uint32{uint32(id)}, name)})
}

// MemberName names a member of a structure.
func (b *Builder) MemberName(structure ID, member int, name string) {
	b.Declare(Instruction{Op: OpMemberName, Operands: AppendString([]uint32{uint32(structure), uint32(member)}, name)})
}

// Decorate decorates id, with OpDecorateId if the decoration's operands are ids.
func (b *Builder) Decorate(id ID, d Decoration, operands ...uint32) {
	op := OpDecorate
	if KindDecoration.Enumerant(uint32(d)).TakesIDs() {
		op = OpDecorateId
	}
	b.Unique(op, 0, append([]uint32{uint32(id), uint32(d)}, operands...)...)
}

// DecorateMember decorates a member of a structure.
func (b *Builder) DecorateMember(structure ID, member int, d Decoration, operands ...uint32) {
	b.Unique(OpMemberDecorate, 0, append([]uint32{uint32(structure), uint32(member), uint32(d)}, operands...)...)
}

// Variable declares a global variable that holds a value of type typ. The
// initializer may be zero.
func (b *Builder) Variable(class StorageClass, typ, initializer ID) ID {
	return b.Declare(b.variable(class, typ, initializer))
}

func (b *Builder) variable(class StorageClass, typ, initializer ID) Instruction {
	inst := Instruction{Op: OpVariable, Type: b.Pointer(class, typ), Operands: []uint32{uint32(class)}}
	if initializer != 0 {
		inst.Operands = append(inst.Operands, uint32(initializer))
	}
	return inst
}
