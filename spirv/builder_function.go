package spirv

import "slices"

// FunctionBuilder emits the body of a function, one block after another.
type FunctionBuilder struct {
	ID         ID
	Parameters []ID

	b         *Builder
	head      []Instruction // up to and including the first label
	variables []Instruction
	body      []Instruction // the rest, less OpFunctionEnd
	after     []Instruction // what followed the last function of a rewritten module
	block     ID            // the open block, or zero
	entry     ID
	line      [3]uint32 // the OpLine in force in the open block
}

// Function begins a function and its first block. Several can be under
// construction at once.
func (b *Builder) Function(result ID, parameters ...ID) *FunctionBuilder {
	operands := []uint32{uint32(FunctionControlNone), uint32(b.FunctionType(result, parameters...))}
	def := b.note(Instruction{Op: OpFunction, Type: result, Operands: operands})
	f := &FunctionBuilder{ID: def.Result, b: b, head: []Instruction{def}}
	for _, typ := range parameters {
		parameter := b.note(Instruction{Op: OpFunctionParameter, Type: typ})
		f.head, f.Parameters = append(f.head, parameter), append(f.Parameters, parameter.Result)
	}
	f.entry = b.NewID()
	f.head, f.block = append(f.head, Instruction{Op: OpLabel, Result: f.entry}), f.entry
	b.functions = append(b.functions, f)
	return f
}

// Functions returns the builder's functions in order. After [Rewrite], the
// first are those of the index's Functions.
func (b *Builder) Functions() []*FunctionBuilder { return b.functions }

// adopt makes a builder of the function def, whose instructions and any that
// precede it are all[start:def.End].
func (b *Builder) adopt(def *Function, all []Instruction, start int) *FunctionBuilder {
	f := &FunctionBuilder{ID: def.Def.Result, b: b}
	for _, parameter := range def.Parameters {
		f.Parameters = append(f.Parameters, parameter.Result)
	}
	end := def.End - 1
	variables, body := end, end
	if len(def.Blocks) > 0 {
		first := &def.Blocks[0]
		f.entry, variables, body = first.Label, first.Start, first.Start
		for i, inst := range first.Body {
			if inst.Op == OpVariable || inst.Op == OpUntypedVariableKHR {
				body = first.Start + i + 1
			}
		}
	}
	f.head, f.variables, f.body = all[start:variables], all[variables:body:body], all[body:end:end]
	return f
}

func (f *FunctionBuilder) appendTo(all []Instruction) []Instruction {
	all = append(append(append(all, f.head...), f.variables...), f.body...)
	return append(append(all, Instruction{Op: OpFunctionEnd}), f.after...)
}

// Variables returns the start of the first block, up to its last variable. The
// instructions can be changed in place, to give one an initializer for example.
func (f *FunctionBuilder) Variables() []Instruction { return f.variables }

// TakeBody removes and returns the instructions after [FunctionBuilder.Variables],
// and reopens the first block. A rewriting pass appends them again, changed as it likes.
func (f *FunctionBuilder) TakeBody() []Instruction {
	body := f.body
	f.body, f.block, f.line = make([]Instruction, 0, len(body)+len(body)/4), f.entry, [3]uint32{}
	return body
}

// Reserve makes room for about n more instructions.
func (f *FunctionBuilder) Reserve(n int) { f.body = slices.Grow(f.body, n) }

// Block returns the label of the open block, or zero if the last block has
// been terminated and no other begun.
func (f *FunctionBuilder) Block() ID { return f.block }

// Append adds an instruction to the body. It gives the instruction a result if
// it needs one and has none, and returns the result.
func (f *FunctionBuilder) Append(inst Instruction) ID {
	inst = f.b.note(inst)
	f.body = append(f.body, inst)
	switch {
	case inst.Op == OpLabel:
		f.block, f.line = inst.Result, [3]uint32{}
	case inst.Op == OpLine || inst.Op == OpNoLine:
		f.line = [3]uint32{}
		copy(f.line[:], inst.Operands)
	case inst.Op.IsTerminator():
		f.block = 0
	}
	return inst.Result
}

// Emit adds an instruction with the given operand words, and returns its
// result. The type is zero for an instruction that has none.
func (f *FunctionBuilder) Emit(op Op, typ ID, operands ...uint32) ID {
	return f.Append(Instruction{Op: op, Type: typ, Operands: operands})
}

// Op is [FunctionBuilder.Emit] for an instruction whose operands are all ids.
func (f *FunctionBuilder) Op(op Op, typ ID, operands ...ID) ID {
	return f.Emit(op, typ, Words(operands...)...)
}

// GLSL adds an instruction of GLSL.std.450.
func (f *FunctionBuilder) GLSL(op GLSLOp, typ ID, operands ...ID) ID {
	words := []uint32{uint32(f.b.Import(SetGLSL.String())), uint32(op)}
	return f.Emit(OpExtInst, typ, append(words, Words(operands...)...)...)
}

// Line gives a source position to the instructions that follow in the open
// block. The file is an OpString.
func (f *FunctionBuilder) Line(file ID, line, column int) {
	switch at, last := [3]uint32{uint32(file), uint32(line), uint32(column)}, len(f.body)-1; {
	case at == f.line || f.block == 0:
	case last >= 0 && f.body[last].Op == OpLine: // which nothing has used
		f.line = at
		copy(f.body[last].Operands, at[:])
	default:
		f.Emit(OpLine, 0, at[0], at[1], at[2])
	}
}

// Variable declares a local variable that holds a value of type typ, at the
// start of the function. The initializer may be zero.
func (f *FunctionBuilder) Variable(typ, initializer ID) ID {
	inst := f.b.note(f.b.variable(StorageClassFunction, typ, initializer))
	f.variables = append(f.variables, inst)
	return inst.Result
}

// AmongVariables adds an instruction, such as an OpLine, before the next local variable.
func (f *FunctionBuilder) AmongVariables(inst Instruction) {
	f.variables = append(f.variables, f.b.note(inst))
}

// Load loads the value that pointer points to.
func (f *FunctionBuilder) Load(pointer ID) ID {
	return f.Op(OpLoad, f.b.Def(f.b.TypeOf(pointer)).ID(1), pointer)
}

// Store stores value through pointer.
func (f *FunctionBuilder) Store(pointer, value ID) { f.Op(OpStore, 0, pointer, value) }

// AccessChain returns a pointer to the part of *base that the indices select,
// which has type typ.
func (f *FunctionBuilder) AccessChain(typ, base ID, indices ...ID) ID {
	class := StorageClass(f.b.Def(f.b.TypeOf(base)).Operands[0])
	return f.Op(OpAccessChain, f.b.Pointer(class, typ), append([]ID{base}, indices...)...)
}

// Extract returns the part of a composite that the indices select, which has type typ.
func (f *FunctionBuilder) Extract(typ, composite ID, indices ...uint32) ID {
	return f.Emit(OpCompositeExtract, typ, append([]uint32{uint32(composite)}, indices...)...)
}

// Call calls a function.
func (f *FunctionBuilder) Call(function ID, arguments ...ID) ID {
	return f.Op(OpFunctionCall, f.b.TypeOf(function), append([]ID{function}, arguments...)...)
}

// Label begins the block with a label from [Builder.NewID]. If a block is still
// open, it branches to the new one.
func (f *FunctionBuilder) Label(label ID) {
	f.Branch(label)
	f.Append(Instruction{Op: OpLabel, Result: label})
}

// Branch ends the open block, if there is one, with a branch to label.
func (f *FunctionBuilder) Branch(label ID) {
	if f.block != 0 {
		f.Op(OpBranch, 0, label)
	}
}

// Return ends the block by returning value, or nothing if value is zero.
func (f *FunctionBuilder) Return(value ID) {
	if value == 0 {
		f.Op(OpReturn, 0)
	} else {
		f.Op(OpReturnValue, 0, value)
	}
}

// If emits a structured selection. Each function emits one arm; otherwise may be nil.
// It leaves the merge block open: if both arms return, end it with OpUnreachable.
func (f *FunctionBuilder) If(condition ID, then, otherwise func()) {
	yes, merge := f.b.NewID(), f.b.NewID()
	no := merge
	if otherwise != nil {
		no = f.b.NewID()
	}
	f.Emit(OpSelectionMerge, 0, uint32(merge), uint32(SelectionControlNone))
	f.Op(OpBranchConditional, 0, condition, yes, no)
	f.Label(yes)
	then()
	if otherwise != nil {
		f.Branch(merge)
		f.Label(no)
		otherwise()
	}
	f.Label(merge)
}

// Loop emits a structured loop: for ; condition(); step() { body() }. The body
// gets the labels that break and continue branch to. The condition and the step
// may be nil.
func (f *FunctionBuilder) Loop(condition func() ID, body func(breakTo, continueTo ID), step func()) {
	header, next, merge := f.b.NewID(), f.b.NewID(), f.b.NewID()
	f.Label(header)
	f.Emit(OpLoopMerge, 0, uint32(merge), uint32(next), uint32(LoopControlNone))
	f.Label(f.b.NewID())
	if condition != nil {
		inside := f.b.NewID()
		f.Op(OpBranchConditional, 0, condition(), inside, merge)
		f.Label(inside)
	}
	body(merge, next)
	f.Label(next)
	if step != nil {
		step()
	}
	f.Branch(header)
	f.Label(merge)
}
