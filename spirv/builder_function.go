package spirv

import "iter"

// FunctionBuilder emits the body of a function, one block after another.
type FunctionBuilder struct {
	ID         ID
	Parameters []ID

	b         *Builder
	head      list // up to and including the first label
	variables list
	body      list          // the rest, less OpFunctionEnd
	after     []Instruction // what followed the last function of a rewritten module
	block     ID            // the open block, or zero
	entry     ID
	line      [3]uint32 // the OpLine in force in the open block
}

// Function begins a function and its first block. Several can be under
// construction at once.
func (b *Builder) Function(result ID, parameters ...ID) *FunctionBuilder {
	f := &FunctionBuilder{b: b, Parameters: make([]ID, len(parameters))}
	operands := b.words.List(uint32(FunctionControlNone), uint32(b.FunctionType(result, parameters...)))
	f.ID = b.add(&f.head, &b.heads, Instruction{Op: OpFunction, Type: result, Operands: operands}).Result
	for i, typ := range parameters {
		f.Parameters[i] = b.add(&f.head, &b.heads, Instruction{Op: OpFunctionParameter, Type: typ}).Result
	}
	f.entry = b.add(&f.head, &b.heads, Instruction{Op: OpLabel}).Result
	f.block = f.entry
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
	f.head.last, f.variables.last, f.body.last = all[start:variables], all[variables:body], all[body:end]
	return f
}

func (f *FunctionBuilder) appendTo(all []Instruction) []Instruction {
	all = f.body.appendTo(f.variables.appendTo(f.head.appendTo(all)))
	return append(append(all, Instruction{Op: OpFunctionEnd}), f.after...)
}

// Variables yields the start of the first block, up to its last variable. The
// instructions can be changed in place, to give one an initializer for example.
func (f *FunctionBuilder) Variables() iter.Seq[*Instruction] { return f.variables.all() }

// Edit calls change for each instruction after [FunctionBuilder.Variables]. It
// may alter the instruction, which keeps its result or gets one if it now needs
// one. What change emits goes before it, and must not begin or end a block.
func (f *FunctionBuilder) Edit(change func(*Instruction)) {
	body, open := f.body, f.block
	f.body, f.block, f.line = list{}, f.entry, [3]uint32{}
	for run := range body.runs() {
		for i := range run {
			inst, op := &run[i], run[i].Op
			if op == OpLabel {
				f.block = inst.Result
			}
			if change(inst); inst.Op != op {
				f.b.define(inst)
			}
			f.body.add(run[i : i+1])
			f.trackLine(inst)
		}
	}
	f.block, f.line = open, [3]uint32{}
}

// Prepend puts what emit emits at the start of a finished function. That may
// have several blocks, and must leave the last open.
func (f *FunctionBuilder) Prepend(emit func()) {
	body := f.body
	f.body, f.block, f.line = list{}, f.entry, [3]uint32{}
	emit()
	for run := range body.runs() {
		f.body.add(run)
	}
	if f.block != f.entry {
		renameParent(&body, f.entry, f.block)
	}
	f.block = 0
}

// renameParent corrects the OpPhi instructions when the end of a block has moved to another.
func renameParent(body *list, from, to ID) {
	for inst := range body.all() {
		for i := 1; inst.Op == OpPhi && i < len(inst.Operands); i += 2 {
			if inst.ID(i) == from {
				inst.Operands[i] = uint32(to)
			}
		}
	}
}

// Block returns the label of the open block, or zero if the last block has
// been terminated and no other begun.
func (f *FunctionBuilder) Block() ID { return f.block }

// Append adds an instruction to the body. It gives the instruction a result if
// it needs one and has none, and returns the result.
func (f *FunctionBuilder) Append(inst Instruction) ID {
	added := f.b.add(&f.body, &f.b.bodies, inst)
	if inst.Op == OpLabel {
		f.block = added.Result
	} else if inst.Op.IsTerminator() {
		f.block = 0
	}
	f.trackLine(added)
	return added.Result
}

// trackLine notes which line is in force after inst.
func (f *FunctionBuilder) trackLine(inst *Instruction) {
	if inst.Op == OpLine || inst.Op == OpNoLine || inst.Op == OpLabel {
		f.line = [3]uint32{}
		copy(f.line[:], inst.Operands)
	}
}

// Emit adds an instruction with the given operand words, and returns its
// result. The type is zero for an instruction that has none.
func (f *FunctionBuilder) Emit(op Op, typ ID, operands ...uint32) ID {
	return f.Append(Instruction{Op: op, Type: typ, Operands: f.b.join(nil, operands...)})
}

// Op is [FunctionBuilder.Emit] for an instruction whose operands are all ids.
func (f *FunctionBuilder) Op(op Op, typ ID, operands ...ID) ID {
	return f.Append(Instruction{Op: op, Type: typ, Operands: f.b.join(operands)})
}

// GLSL adds an instruction of GLSL.std.450.
func (f *FunctionBuilder) GLSL(op GLSLOp, typ ID, operands ...ID) ID {
	if f.b.glsl == 0 {
		f.b.glsl = f.b.Import(SetGLSL.String())
	}
	return f.Append(Instruction{Op: OpExtInst, Type: typ, Operands: f.b.join(operands, uint32(f.b.glsl), uint32(op))})
}

// Line gives a source position to the instructions that follow in the open
// block. The file is an OpString.
func (f *FunctionBuilder) Line(file ID, line, column int) {
	switch at, last := [3]uint32{uint32(file), uint32(line), uint32(column)}, len(f.body.last)-1; {
	case at == f.line || f.block == 0:
	case last >= 0 && f.body.last[last].Op == OpLine: // which nothing has used
		f.line = at
		copy(f.body.last[last].Operands, at[:])
	default:
		f.Emit(OpLine, 0, at[0], at[1], at[2])
	}
}

// Variable declares a local variable that holds a value of type typ, at the
// start of the function. The initializer may be zero.
func (f *FunctionBuilder) Variable(typ, initializer ID) ID {
	return f.b.add(&f.variables, &f.b.variables, f.b.variable(StorageClassFunction, typ, initializer)).Result
}

// AmongVariables adds an instruction, such as an OpLine, before the next local variable.
func (f *FunctionBuilder) AmongVariables(inst Instruction) {
	f.b.add(&f.variables, &f.b.variables, inst)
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
	return f.Append(Instruction{Op: OpAccessChain, Type: f.b.Pointer(class, typ), Operands: f.b.join(indices, uint32(base))})
}

// Extract returns the part of a composite that the indices select, which has type typ.
func (f *FunctionBuilder) Extract(typ, composite ID, indices ...uint32) ID {
	return f.Emit(OpCompositeExtract, typ, append(append(make([]uint32, 0, 8), uint32(composite)), indices...)...)
}

// Call calls a function.
func (f *FunctionBuilder) Call(function ID, arguments ...ID) ID {
	return f.Append(Instruction{Op: OpFunctionCall, Type: f.b.TypeOf(function), Operands: f.b.join(arguments, uint32(function))})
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
