package hlsl

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Rewritten returns the text to give glslang, line for line. It can be called
// once. The error's position has glslang's name for the file.
func (s *Source) Rewritten() (string, error) {
	ts, needed := s.tokens, map[string]bool{}
	statement := 0
	for i := range ts {
		switch t := &ts[i]; {
		case ts.is(i, "; { }"):
			statement = i + 1
		case t.text == "1.INF": // as the preprocessor misprints it
			t.replacement = "1.#INF"
		case ts.isNumber(i):
			t.replacement = unsignedIfLarge(t.text)
		case t.text == "%":
			// glslang folds the remainder of floats to the left operand.
			if slices.ContainsFunc(ts[statement:ts.operandAfter(i+1)], s.isFloatConstant) {
				ts.keepFromFolding(i+1, ts.operandAfter(i+1))
			}
		case t.text == "*":
			// It folds two matrices to their product, where Mend cannot see it.
			if end := ts.operandAfter(i + 1); slices.ContainsFunc(ts[min(i+1, end):end], s.isMatrixConstant) {
				ts.keepFromFolding(i+1, end)
			}
		case ts.is(i, "+= -= *= /= %="):
			if s.markAssignment(i) {
				needed[assignmentMark] = true
			}
		case !ts.isName(i) || !ts.is(i+1, "(") || ts[i+1].partner == i+1 || s.functions[t.text]:
		case ts.is(i, "abort errorf msad4 noise"):
			return "", diag.Errorf(diag.Unsupported, ts.position(i), "glslang does not implement the intrinsic %s", t.text)
		default:
			if s.rewriteCall(i) {
				needed[t.text] = true
			}
		}
	}
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		out.WriteString(s.definition(name))
	}
	out.WriteString("\n#line 1\n")
	for i := range ts {
		out.WriteString(ts[i].space)
		out.WriteString(ts[i].edited())
	}
	return out.String(), nil
}

// unsignedIfLarge keeps a literal such as 0xFFFFFFFF from becoming a negative int.
func unsignedIfLarge(literal string) string {
	if n, err := strconv.ParseUint(literal, 0, 32); err == nil && n > math.MaxInt32 && literal != "2147483648" { // which may follow a minus
		return literal + "u"
	}
	return literal
}

func (s *Source) isFloatConstant(t token) bool {
	isLiteral := len(t.text) > 1 && (t.text[0] == '.' || '0' <= t.text[0] && t.text[0] <= '9') &&
		strings.ContainsAny(t.text, ".eE") && !strings.HasPrefix(strings.ToLower(t.text), "0x")
	return isLiteral || s.floats[t.text]
}

func (s *Source) isMatrixConstant(t token) bool {
	return s.matrices[t.text] || typeNamed(t.text) == matrixType
}

// keepFromFolding makes an expression the end of a sequence, which is no constant to glslang.
func (ts tokens) keepFromFolding(start, end int) { ts.wrap(start, end, "(0, ", ")") }

// rewriteCall mends the call of the function named at i, and reports whether
// the call now needs that name's definition.
func (s *Source) rewriteCall(i int) bool {
	ts := s.tokens
	name, end, isMethod := ts[i].text, ts.skip(i+1), ts.is(i-1, ".")
	switch {
	case name == "InterlockedCompareStore": // for which glslang emits nothing
		ts[i].replacement = "InterlockedCompareExchange"
		ts[end-1].before += ", " + unwanted
		return true
	case isMethod:
		// glslang counts the words of a byte-address buffer, not its bytes.
		if start := ts.placeBefore(i - 1); name == "GetDimensions" && s.byteBuffers[ts.text(start)] && ts.until(i+2, ",") == end-1 {
			var size strings.Builder
			for _, t := range ts[i+2 : end-1] {
				size.WriteString(" " + t.text)
			}
			ts.wrap(start, end, "(", ","+size.String()+" *= 4)")
		}
	case name == "mul":
		ts.wrap(i, end, "(", " * "+productMark+")")
		return true
	case ts.is(i, "fmod round asint asuint asfloat"): // which are folded wrongly
		ts.keepFromFolding(i+2, ts.until(i+2, ","))
	case overloads[name].text != "":
		ts[i].replacement = Prefix + name
		return true
	}
	return false
}
