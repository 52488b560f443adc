package spirv

import (
	"errors"
	"fmt"
	"iter"
)

// Operand is one operand of an instruction. The pairs of OpPhi and OpSwitch
// are two operands each, and an enumerant's parameters follow it.
type Operand struct {
	Kind  OperandKind
	Index int      // of its first word in the instruction's Operands
	Words []uint32 // a slice of the instruction's Operands, never empty
	Name  string   // the specification's name for it, if it has one
}

// ID returns the operand as an id.
func (o Operand) ID() ID { return ID(o.Words[0]) }

// Enumerants yields the operand's value if it is an enumeration, each of its
// bits if it is a mask, and otherwise nothing.
func (o Operand) Enumerants() iter.Seq[*Enumerant] {
	return func(yield func(*Enumerant) bool) {
		if !o.Kind.IsMask() {
			if e := o.Kind.Enumerant(o.Words[0]); e != nil {
				yield(e)
			}
			return
		}
		for rest := o.Words[0]; rest != 0; rest &= rest - 1 {
			if e := o.Kind.Enumerant(rest & -rest); e != nil && !yield(e) {
				return
			}
		}
	}
}

// Context holds the two facts from elsewhere in a module on which the meaning
// of an instruction's words depends. An [Index] is one.
type Context interface {
	// ExtSet returns the set that an OpExtInstImport result imports.
	ExtSet(id ID) ExtSet
	// LiteralWords returns the length of each case value of an OpSwitch on selector.
	LiteralWords(selector ID) int
}

// Walk yields the instruction's operands after its type and result, up to the
// first that is malformed. With a nil context, selectors have 32 bits and the
// operands of extended instructions are ids.
func (inst *Instruction) Walk(ctx Context) iter.Seq[Operand] {
	return func(yield func(Operand) bool) {
		_ = inst.walk(ctx, yield) // CheckOperands is the way to learn of a malformed operand
	}
}

// IDs yields the index in Operands and the value of each operand that is an id.
// The type and the result are not among them.
func (inst *Instruction) IDs(ctx Context) iter.Seq2[int, ID] {
	return func(yield func(int, ID) bool) {
		for o := range inst.Walk(ctx) {
			if o.Kind.IsID() && !yield(o.Index, o.ID()) {
				return
			}
		}
	}
}

// OnlyIDs reports whether the instruction's operands fit its grammar and are all
// ids. Most instructions are such, and a caller in a hurry need not walk them.
func (inst *Instruction) OnlyIDs() bool {
	info := inst.Op.Info()
	return info != nil && uint(len(inst.Operands)-int(info.idRun.least)) < uint(info.idRun.count)
}

// CheckOperands reports whether the instruction's words fit its grammar.
func (inst *Instruction) CheckOperands(ctx Context) error {
	if inst.OnlyIDs() {
		return nil
	}
	return inst.walk(ctx, func(Operand) bool { return true })
}

var (
	errStopped = errors.New("walk stopped")
	anyIDs     = []OperandInfo{{KindIDRef, Repeated, ""}}
)

func (inst *Instruction) walk(ctx Context, yield func(Operand) bool) error {
	info := inst.Op.Info()
	if info == nil {
		return fmt.Errorf("opcode %d is unknown", inst.Op)
	}
	w := walker{words: inst.Operands}
	if err := w.list(info.Operands, ctx, yield); err != nil {
		return err
	}
	if extra := len(w.words) - w.at; extra > 0 {
		return fmt.Errorf("too many operands: %d words are left over", extra)
	}
	return nil
}

// walker is a cursor over operand words. The context and the callback are
// passed beside it, which keeps the caller's closure off the heap.
type walker struct {
	words []uint32
	at    int
}

func (w *walker) list(operands []OperandInfo, ctx Context, yield func(Operand) bool) error {
	for i := range operands {
		o := &operands[i]
		if w.at == len(w.words) && o.Quantifier != Once {
			continue
		}
		for more := true; more; more = o.Quantifier == Repeated && w.at < len(w.words) {
			if err := w.operand(o.Kind, o.Name, ctx, yield); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walker) take(kind OperandKind, name string, n int, yield func(Operand) bool) error {
	if n > len(w.words)-w.at {
		if name == "" {
			name = kind.String()
		}
		return fmt.Errorf("its %s operand is missing", name)
	}
	w.at += n
	if !yield(Operand{kind, w.at - n, w.words[w.at-n : w.at], name}) {
		return errStopped
	}
	return nil
}

func (w *walker) operand(kind OperandKind, name string, ctx Context, yield func(Operand) bool) error {
	switch kind {
	case KindIDRef, KindIDScope, KindIDMemorySemantics, KindLiteralInteger, KindLiteralFloat:
		return w.take(kind, name, 1, yield)
	case KindLiteralString:
		n, terminated := stringLength(w.words[w.at:])
		if n > 0 && !terminated {
			return errors.New("a string has no terminating zero")
		}
		return w.take(kind, name, max(n, 1), yield)
	case KindLiteralContextDependentNumber:
		return w.take(kind, name, max(len(w.words)-w.at, 1), yield)
	case KindPairIDRefIDRef:
		return w.pair(KindIDRef, 1, KindIDRef, name, yield)
	case KindPairIDRefLiteralInteger:
		return w.pair(KindIDRef, 1, KindLiteralInteger, name, yield)
	case KindPairLiteralIntegerIDRef:
		n := 1
		if ctx != nil {
			n = ctx.LiteralWords(ID(w.words[0]))
		}
		return w.pair(KindLiteralContextDependentNumber, n, KindIDRef, name, yield)
	}
	if err := w.take(kind, name, 1, yield); err != nil {
		return err
	}
	return w.parameters(kind, w.words[w.at-1], ctx, yield)
}

func (w *walker) pair(first OperandKind, n int, second OperandKind, name string, yield func(Operand) bool) error {
	if err := w.take(first, name, n, yield); err != nil {
		return err
	}
	return w.take(second, name, 1, yield)
}

// parameters walks the operands that a value just taken brings with it.
func (w *walker) parameters(kind OperandKind, value uint32, ctx Context, yield func(Operand) bool) error {
	if !kind.IsMask() {
		set := SetNonSemantic
		if kind == KindLiteralExtInstInteger && ctx != nil {
			set = ctx.ExtSet(ID(w.words[0]))
		}
		operands, err := operandsAfter(kind, value, set)
		if err == nil {
			err = w.list(operands, ctx, yield)
		}
		if err == nil && kind == KindLiteralExtInstInteger && set.NonSemantic() {
			err = w.list(anyIDs, ctx, yield) // a later revision of the set may have added some
		}
		return err
	}
	for ; value != 0; value &= value - 1 {
		operands, err := operandsAfter(kind, value&-value, SetUnknown)
		if err == nil {
			err = w.list(operands, ctx, yield)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// operandsAfter returns the operands that follow an enumerant, one bit of a
// mask, the opcode in an OpSpecConstantOp, or the number of an instruction of set.
func operandsAfter(kind OperandKind, value uint32, set ExtSet) ([]OperandInfo, error) {
	switch kind {
	case KindLiteralExtInstInteger:
		if info := set.Info(value); info != nil {
			return info.Operands, nil
		}
		if set.NonSemantic() {
			return nil, nil
		}
		if set == SetUnknown {
			return nil, errors.New("its Set operand is not a known instruction set that OpExtInstImport imports")
		}
		return nil, fmt.Errorf("%v has no instruction %d", set, value)
	case KindLiteralSpecConstantOpInteger:
		if value > 0xffff || !Op(value).specializable() {
			return nil, fmt.Errorf("opcode %d cannot be used in a specialisation constant", value)
		}
		return Op(value).Info().Operands, nil
	}
	if e := kind.Enumerant(value); e != nil {
		return e.Parameters, nil
	}
	return nil, fmt.Errorf("%d is not a valid %v", value, kind)
}

// specializable reports whether OpSpecConstantOp can name op, under any capability.
func (op Op) specializable() bool {
	switch op {
	case OpSConvert, OpFConvert, OpUConvert, OpConvertFToS, OpConvertSToF, OpConvertFToU, OpConvertUToF,
		OpConvertPtrToU, OpConvertUToPtr, OpGenericCastToPtr, OpPtrCastToGeneric, OpBitcast, OpQuantizeToF16,
		OpSNegate, OpNot, OpIAdd, OpISub, OpIMul, OpUDiv, OpSDiv, OpUMod, OpSRem, OpSMod,
		OpShiftRightLogical, OpShiftRightArithmetic, OpShiftLeftLogical, OpBitwiseOr, OpBitwiseAnd, OpBitwiseXor,
		OpFNegate, OpFAdd, OpFSub, OpFMul, OpFDiv, OpFRem, OpFMod,
		OpVectorShuffle, OpCompositeExtract, OpCompositeInsert,
		OpLogicalOr, OpLogicalAnd, OpLogicalNot, OpLogicalEqual, OpLogicalNotEqual, OpSelect,
		OpIEqual, OpINotEqual, OpULessThan, OpSLessThan, OpUGreaterThan, OpSGreaterThan,
		OpULessThanEqual, OpSLessThanEqual, OpUGreaterThanEqual, OpSGreaterThanEqual,
		OpAccessChain, OpInBoundsAccessChain, OpPtrAccessChain, OpInBoundsPtrAccessChain,
		OpCooperativeMatrixLengthNV, OpCooperativeMatrixLengthKHR:
		return true
	}
	return false
}
