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
	for i, operand := range v.info.Operands[:min(len(v.args), len(v.info.Operands))] {
		if v.x.Place(v.id(i)) < v.place { // a forward reference is there to close a cycle of types
			v.checkDebugOperand(op, i, operand.Name)
		}
	}
	v.checkDebugPosition(op)
}

func (v *validator) checkDebugOperand(op spirv.DebugOp, i int, name string) {
	switch name {
	case "Name", "Linkage Name", "File", "Text", "Identifier", "Path", "Compiler Signature", "Command-line Arguments":
		if v.opOf(v.id(i)) != spirv.OpString {
			v.errorf("%v must be an OpString", v.operand(i))
		}
	case "Line", "Column", "Line Start", "Line End", "Column Start", "Column End", "Scope Line", "Flags", "Version", "DWARF Version",
		"Language", "Encoding", "Storage Class", "Type Qualifier", "Component Count", "Vector Count", "Tag", "Arg Number", "Discriminator":
		v.want(i, int32Scalar|constant)
	case "Definition":
		if v.opOf(v.id(i)) != spirv.OpFunction {
			v.errorf("%v must be an OpFunction", v.operand(i))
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
	case "Type", "Base Type", "Underlying Type":
		if op == spirv.DebugTypeVector {
			v.wantDebug(i, spirv.DebugTypeBasic)
		} else if given, ok := v.debugOp(i); !ok || given != spirv.DebugInfoNone && !strings.HasPrefix(given.String(), "DebugType") {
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
