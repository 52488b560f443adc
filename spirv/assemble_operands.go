package spirv

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
)

func (a *assembler) operands(list []OperandInfo) error {
	for i := range list {
		o := &list[i]
		for more := o.Quantifier == Once || !a.atInstruction(); more && !a.raw; more = o.Quantifier == Repeated && !a.atInstruction() {
			if err := a.operand(o.Kind, o.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *assembler) operand(kind OperandKind, name string) error {
	switch kind {
	case KindPairIDRefIDRef:
		return a.pair(KindIDRef, KindIDRef, name)
	case KindPairIDRefLiteralInteger:
		return a.pair(KindIDRef, KindLiteralInteger, name)
	case KindPairLiteralIntegerIDRef:
		return a.pair(KindLiteralContextDependentNumber, KindIDRef, name)
	}
	if a.atInstruction() {
		return a.errorf(a.last, "%v lacks its %s operand", a.op, cmp.Or(name, kind.String()))
	}
	tok := a.take()
	switch {
	case tok.text[0] == '!':
		a.raw = true
		return a.rawOperand(tok)
	case kind.IsID():
		return a.id(tok)
	case kind.IsEnum():
		return a.enumerant(kind, tok)
	}
	return a.literal(kind, tok)
}

func (a *assembler) pair(first, second OperandKind, name string) error {
	if err := a.operand(first, name); err != nil || a.raw {
		return err
	}
	return a.operand(second, name)
}

func (a *assembler) literal(kind OperandKind, tok token) error {
	switch kind {
	case KindLiteralString:
		return a.string(tok)
	case KindLiteralFloat:
		return a.number(float32Type, tok)
	case KindLiteralContextDependentNumber:
		return a.typedNumber(tok)
	case KindLiteralExtInstInteger:
		return a.extendedInstruction(tok)
	case KindLiteralSpecConstantOpInteger:
		op, ok := LookupOp("Op" + tok.text)
		if !ok || !op.specializable() {
			return a.errorf(tok, "%.40q is not an operation that OpSpecConstantOp allows", tok.text)
		}
		a.words = append(a.words, uint32(op))
		return a.operands(op.Info().Operands)
	}
	return a.number(uint32Type, tok)
}

func (a *assembler) string(tok token) error {
	s, ok := unquote(tok.text)
	switch {
	case !ok && tok.text[0] == '"':
		return a.errorf(tok, "the string is not closed")
	case !ok:
		return a.errorf(tok, "expected a string in double quotes, found %.40q", tok.text)
	case strings.Contains(s, "\x00"):
		return a.errorf(tok, "a string cannot hold a zero byte")
	}
	a.words = AppendString(a.words, s)
	return nil
}

func (a *assembler) number(t numberType, tok token) error {
	value, err := t.parse(tok.text)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return a.errorf(tok, "%.40s does not fit in %v", tok.text, t)
	case err != nil:
		return a.errorf(tok, "expected %v, found %.40q", t, tok.text)
	}
	a.words = t.appendWords(a.words, value)
	return nil
}

// typedNumber reads a constant's value, or a case of a switch. The word after
// the opcode gives its type: as the result type, or as the selector.
func (a *assembler) typedNumber(tok token) error {
	first := ID(a.words[a.start+1])
	if a.op == OpSwitch {
		if t := a.selectorType(first); t.width != 0 {
			return a.number(t, tok)
		}
		return a.errorf(tok, "the selector of OpSwitch must be a scalar integer that is defined earlier")
	}
	if t := a.numberType(first); t.width != 0 {
		return a.number(t, tok)
	}
	return a.errorf(tok, "the type of %v must be a scalar integer or floating-point type that is defined earlier", a.op)
}

func (a *assembler) extendedInstruction(tok token) error {
	set := a.ExtSet(ID(a.words[len(a.words)-1]))
	if set == SetUnknown {
		return a.errorf(tok, "the id before %.40q must be the result of an earlier OpExtInstImport", tok.text)
	}
	number, named := setTable[set].names.lookup(tok.text)
	if !named {
		if !set.NonSemantic() {
			return a.errorf(tok, "%v has no instruction %.40q", set, tok.text)
		}
		if err := a.number(uint32Type, tok); err != nil {
			return err
		}
		return a.operands(anyIDs)
	}
	a.words = append(a.words, number)
	if err := a.operands(set.Info(number).Operands); err != nil || !set.NonSemantic() {
		return err
	}
	return a.operands(anyIDs) // a later revision of the set may have added some
}

// enumerant reads a name, or a mask's names joined by "|", and then their parameters.
func (a *assembler) enumerant(kind OperandKind, tok token) error {
	var value uint32
	for name := range strings.SplitSeq(tok.text, "|") {
		v, ok := kind.Lookup(name)
		if !ok || !kind.IsMask() && name != tok.text {
			return a.errorf(tok, "%.60q is not a valid %v", tok.text, kind)
		}
		value |= v
	}
	a.words = append(a.words, value)
	if !kind.IsMask() {
		return a.operands(kind.Enumerant(value).Parameters)
	}
	for ; value != 0; value &= value - 1 {
		if err := a.operands(kind.Enumerant(value & -value).Parameters); err != nil {
			return err
		}
	}
	return nil
}

// rawOperands reads the rest of an instruction to which no grammar applies.
func (a *assembler) rawOperands() error {
	for !a.atInstruction() {
		if err := a.rawOperand(a.take()); err != nil {
			return err
		}
	}
	return nil
}

// rawOperand reads an operand whose spelling alone says what it is.
func (a *assembler) rawOperand(tok token) error {
	switch first := tok.text[0]; {
	case first == '!':
		tok.text, tok.offset = tok.text[1:], tok.offset+1
		return a.number(uint32Type, tok)
	case first == '%':
		return a.id(tok)
	case first == '"':
		return a.string(tok)
	case strings.Contains(tok.text, "."):
		return a.number(float32Type, tok)
	case first == '-':
		return a.number(int32Type, tok)
	}
	return a.number(uint32Type, tok)
}
