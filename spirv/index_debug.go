package spirv

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Position is a place in a file. Line and Column count from 1; zero means unknown.
type Position = diag.Position

// Error is the type of this package's errors. Each of its diagnostics has a
// position and a message.
type Error = diag.Error

type memberName struct {
	target ID
	member int
	place  int
}

func compareMembers(a, b memberName) int {
	return cmp.Or(cmp.Compare(a.target, b.target), cmp.Compare(a.member, b.member))
}

// indexLines records names, source text and the line that applies to each
// instruction. A line's scope ends with its block (specification, OpLine).
func (x *Index) indexLines() {
	var line int32
	for i := range x.Module.Instructions {
		inst := &x.Module.Instructions[i]
		switch inst.Op {
		case OpName:
			if place := x.Place(inst.ID(0)); place >= 0 && x.facts[place].name == 0 {
				x.facts[place].name = int32(i + 1)
			}
		case OpMemberName:
			x.memberNames = append(x.memberNames, memberName{inst.ID(0), int(inst.Operands[1]), i})
		case OpSource:
			x.sources = append(x.sources, i)
		case OpLine:
			line = int32(i + 1)
		case OpNoLine:
			line = 0
		case OpExtInst:
			switch {
			case x.isDebug(inst, DebugLine):
				line = int32(i + 1)
			case x.isDebug(inst, DebugCompilationUnit):
				x.unit = int32(i + 1)
			case x.isDebug(inst, DebugNoLine):
				line = 0
			case x.isDebug(inst, DebugSource):
				x.sources = append(x.sources, i)
			}
		}
		if x.facts[i].line = line; line == 0 && inst.Op == OpBranchConditional {
			x.facts[i].line = x.lineBeforePhis(i)
		}
		if inst.Op.IsTerminator() || inst.Op == OpFunctionEnd {
			line = 0
		}
	}
	slices.SortStableFunc(x.memberNames, compareMembers)
}

// lineBeforePhis returns the line that ends the block before, if only phis precede a branch
// in its own. glslang gives no line to the test of "while (a && b)", which is such a block.
func (x *Index) lineBeforePhis(branch int) int32 {
	code, label := x.Module.Instructions, branch-1
	for label > 0 && code[label].Op == OpPhi {
		label--
	}
	if label <= 0 || label == branch-1 || code[label].Op != OpLabel {
		return 0
	}
	return x.facts[label-1].line
}

func (x *Index) isDebug(inst *Instruction, op DebugOp) bool {
	set, number := x.ExtInst(inst)
	return set == SetShaderDebugInfo && DebugOp(number) == op
}

// Name returns the name that OpName gives id, or "".
func (x *Index) Name(id ID) string {
	place := x.Place(id)
	if place < 0 || x.facts[place].name == 0 {
		return ""
	}
	name, _ := x.Module.Instructions[x.facts[place].name-1].StringAt(1)
	return name
}

// MemberName returns the name of a member of the structure id, or "".
func (x *Index) MemberName(id ID, member int) string {
	i, found := slices.BinarySearchFunc(x.memberNames, memberName{target: id, member: member}, compareMembers)
	if !found {
		return ""
	}
	name, _ := x.Module.Instructions[x.memberNames[i].place].StringAt(2)
	return name
}

// StringValue returns the text of the OpString id, or "".
func (x *Index) StringValue(id ID) string {
	def := x.Def(id)
	if def == nil || def.Op != OpString {
		return ""
	}
	s, _ := def.StringAt(0)
	return s
}

// Position returns where the instruction at place came from: its
// [Index.SourcePosition] if it has one, or else its line of assembly, which is
// zero in a binary.
func (x *Index) Position(place int) Position {
	if at, ok := x.SourcePosition(place); ok {
		return at
	}
	return Position{File: x.Module.File, Line: int(x.Module.Instructions[place].Line)}
}

// SourcePosition returns the position that an OpLine, or a DebugLine of
// NonSemantic.Shader.DebugInfo, gives the instruction at place. A conditional branch
// that has none and follows only phis takes the last one of the block before.
func (x *Index) SourcePosition(place int) (at Position, ok bool) {
	if x.facts[place].line == 0 {
		return Position{}, false
	}
	inst := &x.Module.Instructions[x.facts[place].line-1]
	if inst.Op == OpLine {
		at = Position{File: x.StringValue(inst.ID(0)), Line: int(inst.Operands[1]), Column: int(inst.Operands[2])}
		return at, at.Line > 0
	}
	line, _ := x.Constant(inst.ID(3))
	column, _ := x.Constant(inst.ID(5))
	at = Position{Line: int(uint32(line)), Column: int(uint32(column))}
	if source := x.Def(inst.ID(2)); source != nil && x.isDebug(source, DebugSource) {
		at.File = x.StringValue(source.ID(2))
	}
	return at, at.Line > 0
}

// FirstUse returns the place of the first instruction with a source position that
// uses the declaration at place, directly or through other declarations.
func (x *Index) FirstUse(place int) (use int, ok bool) {
	declared := map[ID]bool{x.Module.Instructions[place].Result: true}
	delete(declared, 0)
	for use = place + 1; use < len(x.Module.Instructions); use++ {
		inst := &x.Module.Instructions[use]
		uses := declared[inst.Type]
		for _, id := range inst.IDs(x) {
			uses = uses || declared[id]
		}
		if !uses || inst.Op == OpExtInst && inst.Type != 0 && x.opOf(inst.Type) == OpTypeVoid { // which only describes it
			continue
		}
		if _, ok := x.SourcePosition(use); ok && inst.Op != OpVariable && inst.Op != OpFunction {
			return use, true
		}
		if inst.Result != 0 {
			declared[inst.Result] = true
		}
	}
	return 0, false
}

// Language returns the source language that the module first names, if any.
func (x *Index) Language() SourceLanguage {
	for _, place := range x.sources {
		if inst := &x.Module.Instructions[place]; inst.Op == OpSource {
			return SourceLanguage(inst.Operands[0])
		}
	}
	if x.unit == 0 {
		return SourceLanguageUnknown
	}
	language, _ := x.Constant(x.Module.Instructions[x.unit-1].ID(5))
	return SourceLanguage(language)
}

// Source returns the text of a source file that the module embeds, with its
// lines numbered as positions number them.
func (x *Index) Source(file string) (text string, ok bool) {
	for _, place := range x.sources {
		inst := &x.Module.Instructions[place]
		// The file is the third operand of both OpSource and DebugSource, and the text the fourth.
		if len(inst.Operands) > 3 && x.StringValue(inst.ID(2)) == file {
			return trimPreamble(x.sourceText(place)), true
		}
	}
	return "", false
}

func (x *Index) sourceText(place int) string {
	var text strings.Builder
	for i := place; i < len(x.Module.Instructions); i++ {
		var part string
		switch inst := &x.Module.Instructions[i]; {
		case i == place && inst.Op == OpSource:
			part, _ = inst.StringAt(3)
		case i == place:
			part = x.StringValue(inst.ID(3))
		case inst.Op == OpSourceContinued:
			part, _ = inst.StringAt(0)
		case x.isDebug(inst, DebugSourceContinued):
			part = x.StringValue(inst.ID(2))
		default:
			return text.String()
		}
		text.WriteString(part)
	}
	return text.String()
}

// trimPreamble removes the lines that glslang puts before the text in SPIR-V
// 1.0, which has no OpModuleProcessed.
func trimPreamble(text string) string {
	if _, rest, found := strings.Cut(text, "\n#line 1\n"); found && strings.HasPrefix(text, "// OpModuleProcessed") {
		return rest
	}
	return text
}
