package validate

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// This file has the rules of NonSemantic.Shader.DebugInfo, whose operands are
// named regularly enough in the grammar for the names to give their kinds.

func (v *validator) checkDebugInfo(op spirv.DebugOp) {
	if v.result.op != spirv.OpTypeVoid {
		v.errorf("the result type must be void")
	}
	v.checkDebugPlace(op)
	for i := range v.args {
		// A later version of the set may add operands.
		last := len(v.info.Operands) - 1
		if i <= last || last >= 0 && v.info.Operands[last].Quantifier == spirv.Repeated {
			name := v.info.Operands[min(i, last)].Name
			v.checkDebugOperand(op, i, name)
			v.checkDebugValue(op, i, name)
		}
	}
	v.checkDebugPosition(op)
}

// checkDebugPlace takes an instruction that is not in the grammar for a global one, as spirv-val does.
func (v *validator) checkDebugPlace(op spirv.DebugOp) {
	switch inFunction := v.nodes[v.place].function != 0; op {
	case spirv.DebugScope, spirv.DebugNoScope, spirv.DebugDeclare, spirv.DebugValue, spirv.DebugLine, spirv.DebugNoLine, spirv.DebugFunctionDefinition:
		if !inFunction {
			v.errorf("it must be inside a function")
		}
	default:
		if inFunction || len(v.x.Functions) > 0 && v.place > v.x.Functions[0].Start {
			v.errorf("it belongs with the types and constants, before the functions")
		}
	}
}

// checkDebugValue checks an operand that is one of the module's own ids.
func (v *validator) checkDebugValue(op spirv.DebugOp, i int, name string) {
	def := v.opOf(v.id(i))
	given, isDebug := v.debugOp(i)
	none := isDebug && given == spirv.DebugInfoNone
	switch name {
	case "Name", "Linkage Name", "File", "Text", "Identifier", "Path", "Compiler Signature", "Command-line Arguments":
		if def != spirv.OpString {
			v.errorf("%v must be an OpString", v.operand(i))
		}
	case "Line", "Column", "Line Start", "Line End", "Column Start", "Column End", "Scope Line", "Flags", "Version", "DWARF Version",
		"Language", "Encoding", "Storage Class", "Type Qualifier", "Tag", "Arg Number", "Discriminator", "OpCode":
		if v.want(i, unsigned|scalar|bits32); def != spirv.OpConstant {
			v.errorf("%v must be an OpConstant", v.operand(i))
		}
	case "Component Count", "Vector Count":
		v.want(i, int32Scalar|constant)
		if n, _ := v.integer(v.id(i)); (op == spirv.DebugTypeVector || op == spirv.DebugTypeMatrix) && (n < 1 || n > 4) {
			v.errorf("%v must be a constant from 1 to 4", v.operand(i))
		}
	case "Component Counts":
		if !isDebug || given != spirv.DebugGlobalVariable && given != spirv.DebugLocalVariable {
			v.want(i, integer|scalar|constant)
		}
	case "Size", "Offset":
		if def != spirv.OpConstant && (!none || op != spirv.DebugTypeComposite) {
			v.errorf("%v must be an OpConstant", v.operand(i))
		}
	case "Variable":
		if op == spirv.DebugDeclare && !isVariable(def) && def != spirv.OpFunctionParameter {
			v.errorf("%v must be a variable or a parameter", v.operand(i))
		} else if op == spirv.DebugGlobalVariable && !isVariable(def) && !def.IsConstant() && !none {
			v.errorf("%v must be a variable, a constant or DebugInfoNone", v.operand(i))
		}
	case "Definition":
		if def != spirv.OpFunction {
			v.errorf("%v must be an OpFunction", v.operand(i))
		}
	}
}

// checkDebugOperand checks an operand that is another instruction of the set.
func (v *validator) checkDebugOperand(op spirv.DebugOp, i int, name string) {
	switch name {
	case "Members":
		v.wantDebug(i, spirv.DebugTypeMember, spirv.DebugFunction, spirv.DebugTypeInheritance)
	case "Declaration":
		v.wantDebug(i, spirv.DebugFunctionDeclaration)
	case "Static Member Declaration":
		v.wantDebug(i, spirv.DebugTypeMember)
	case "Operands ...":
		if op == spirv.DebugExpression {
			v.wantDebug(i, spirv.DebugOperation)
		}
	case "Source":
		v.wantDebug(i, spirv.DebugSource)
	case "Local Variable":
		v.wantDebug(i, spirv.DebugLocalVariable)
	case "Expression":
		v.wantDebug(i, spirv.DebugExpression)
	case "Function", "Entry Point":
		v.wantDebug(i, spirv.DebugFunction)
	case "Compilation Unit":
		v.wantDebug(i, spirv.DebugCompilationUnit)
	case "Inlined At", "Inlined":
		v.wantDebug(i, spirv.DebugInlinedAt)
	case "Vector Type":
		v.wantDebug(i, spirv.DebugTypeVector)
	case "Target":
		v.wantDebug(i, spirv.DebugTypeComposite, spirv.DebugFunction)
	case "Parent", "Scope":
		if op != spirv.DebugTypeCooperativeMatrixKHR {
			v.wantDebug(i, spirv.DebugCompilationUnit, spirv.DebugFunction, spirv.DebugLexicalBlock, spirv.DebugLexicalBlockDiscriminator, spirv.DebugTypeComposite)
		}
	case "Type", "Base Type", "Underlying Type", "Actual Type", "Return Type", "Parameter Types":
		switch given, ok := v.debugOp(i); {
		case op == spirv.DebugTypeVector:
			v.wantDebug(i, spirv.DebugTypeBasic)
		case op == spirv.DebugFunction || op == spirv.DebugFunctionDeclaration:
			v.wantDebug(i, spirv.DebugTypeFunction)
		case name == "Return Type" && v.opOf(v.id(i)) == spirv.OpTypeVoid:
		case ok && given == spirv.DebugInfoNone && (op == spirv.DebugTypeEnum || op == spirv.DebugTypePtrToMember):
		case !ok || !strings.HasPrefix(given.String(), "DebugType"):
			v.errorf("%v must describe a type", v.operand(i))
		}
	}
}

func (v *validator) debugOp(i int) (op spirv.DebugOp, ok bool) {
	set, number := v.x.ExtInst(v.x.Def(v.id(i)))
	return spirv.DebugOp(number), set == spirv.SetShaderDebugInfo
}

func (v *validator) wantDebug(i int, oneOf ...spirv.DebugOp) {
	if op, ok := v.debugOp(i); !ok || !slices.Contains(oneOf, op) {
		v.errorf("%v must be a %s", v.operand(i), joinNames(oneOf))
	}
}
