package spirv

import "slices"

// EntryPoint is an OpEntryPoint with its execution modes.
type EntryPoint struct {
	Place     int
	Model     ExecutionModel
	Function  ID
	Name      string
	Interface []ID
	Modes     []Mode
}

// Mode is an OpExecutionMode or OpExecutionModeId.
type Mode struct {
	Place    int
	Kind     ExecutionMode
	Operands []uint32 // literals or ids, as Kind has it
}

// Mode returns the operands of the entry point's execution mode of that kind.
func (e *EntryPoint) Mode(kind ExecutionMode) (operands []uint32, ok bool) {
	for _, mode := range e.Modes {
		if mode.Kind == kind {
			return mode.Operands, true
		}
	}
	return nil, false
}

// Function is the instructions from an OpFunction to its OpFunctionEnd.
type Function struct {
	Def        *Instruction // the OpFunction
	Start, End int          // its places are Start to End-1, OpFunctionEnd included
	Parameters []*Instruction
	Blocks     []Block // in the module's order, the entry first; none in a declaration
}

// Block is the instructions from an OpLabel to a terminator.
type Block struct {
	Label ID
	Start int           // the place of Body[0]; the label's is Start-1
	Body  []Instruction // after the label; in a valid module the last is the terminator
}

// Terminator returns the block's last instruction. The module must be valid.
func (b *Block) Terminator() *Instruction { return &b.Body[len(b.Body)-1] }

// Merge returns the block's OpSelectionMerge or OpLoopMerge, or nil.
func (b *Block) Merge() *Instruction {
	for i := len(b.Body) - 2; i >= 0; i-- {
		switch inst := &b.Body[i]; inst.Op {
		case OpSelectionMerge, OpLoopMerge:
			return inst
		case OpLine, OpNoLine:
		default:
			return nil
		}
	}
	return nil
}

// Function returns the function that id names, or nil.
func (x *Index) Function(id ID) *Function {
	if i := x.FunctionIndex(id); i >= 0 {
		return &x.Functions[i]
	}
	return nil
}

// FunctionIndex returns the index in Functions of the function that id names, or -1.
func (x *Index) FunctionIndex(id ID) int { return x.ordinal(id, OpFunction) }

// BlockIndex returns the index of label's block in its function's Blocks, or -1.
func (x *Index) BlockIndex(label ID) int { return x.ordinal(label, OpLabel) }

func (x *Index) ordinal(id ID, op Op) int {
	if place := x.Place(id); place >= 0 && x.Module.Instructions[place].Op == op {
		return int(x.facts[place].ordinal) - 1
	}
	return -1
}

// AppendSuccessors appends the labels that a terminator can branch to, in
// operand order and with any repeats. A switch's default comes first.
func (x *Index) AppendSuccessors(labels []ID, terminator *Instruction) []ID {
	switch terminator.Op {
	case OpBranch:
		return append(labels, terminator.ID(0))
	case OpBranchConditional:
		return append(labels, terminator.ID(1), terminator.ID(2))
	case OpSwitch:
		step := x.LiteralWords(terminator.ID(0)) + 1
		for i := 1; i < len(terminator.Operands); i += step {
			labels = append(labels, terminator.ID(i))
		}
	}
	return labels
}

func (x *Index) indexDeclarations() {
	modes := map[ID][]Mode{}
	for i := range x.Module.Instructions {
		switch inst := &x.Module.Instructions[i]; inst.Op {
		case OpCapability:
			x.Capabilities = append(x.Capabilities, Capability(inst.Operands[0]))
		case OpExtension:
			name, _ := inst.StringAt(0)
			x.Extensions = append(x.Extensions, name)
		case OpMemoryModel:
			x.Addressing, x.MemoryModel = AddressingModel(inst.Operands[0]), MemoryModel(inst.Operands[1])
		case OpEntryPoint:
			x.EntryPoints = append(x.EntryPoints, newEntryPoint(i, inst))
		case OpExecutionMode, OpExecutionModeId:
			modes[inst.ID(0)] = append(modes[inst.ID(0)], Mode{i, ExecutionMode(inst.Operands[1]), inst.Operands[2:]})
		}
	}
	slices.Sort(x.Extensions)
	for i := range x.EntryPoints {
		x.EntryPoints[i].Modes = modes[x.EntryPoints[i].Function]
	}
}

func newEntryPoint(place int, inst *Instruction) EntryPoint {
	name, next := inst.StringAt(2)
	ids := make([]ID, len(inst.Operands)-next)
	for i := range ids {
		ids[i] = inst.ID(next + i)
	}
	return EntryPoint{Place: place, Model: ExecutionModel(inst.Operands[0]), Function: inst.ID(1), Name: name, Interface: ids}
}

func (x *Index) indexFunctions() {
	all := x.Module.Instructions
	for i := 0; i < len(all); {
		switch all[i].Op {
		case OpFunction:
			f := x.newFunction(i)
			x.Functions = append(x.Functions, f)
			x.facts[i].ordinal = int32(len(x.Functions))
			i = f.End
			continue
		case OpVariable, OpUntypedVariableKHR:
			x.Variables = append(x.Variables, &all[i])
		}
		i++
	}
}

func (x *Index) newFunction(start int) Function {
	all := x.Module.Instructions
	f := Function{Def: &all[start], Start: start, End: start + 1}
	labels := 0
	for ; f.End < len(all) && all[f.End].Op != OpFunction && all[f.End-1].Op != OpFunctionEnd; f.End++ {
		if all[f.End].Op == OpLabel {
			labels++
		}
	}
	f.Blocks = make([]Block, 0, labels)
	for i := start + 1; i < f.End; i++ {
		switch all[i].Op {
		case OpFunctionParameter:
			f.Parameters = append(f.Parameters, &all[i])
		case OpLabel:
			end := i + 1
			for end < f.End && all[end].Op != OpLabel && all[end].Op != OpFunctionEnd && !all[end-1].Op.IsTerminator() {
				end++
			}
			f.Blocks = append(f.Blocks, Block{Label: all[i].Result, Start: i + 1, Body: all[i+1 : end : end]})
			x.facts[i].ordinal = int32(len(f.Blocks))
		}
	}
	return f
}
