package spirv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// DisassembleOptions configures the disassembler. The zero value gives the
// default output of spirv-dis.
type DisassembleOptions struct {
	RawIDs   bool // print ids as numbers, and not by their names and types
	NoHeader bool // leave out the comments that give the version, generator and bound
	NoIndent bool // do not align opcodes
	Offsets  bool // end each line with the instruction's byte offset
	Symbols  bool // name ids as the module's own assembly text did, if it had one
	Comments bool // add section titles, and each id's decorations beside its definition
}

// Disassemble returns m as assembly, letter for letter as spirv-dis prints it.
func Disassemble(m *Module, opts DisassembleOptions) (string, error) {
	d, err := NewDisassembler(m, opts)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = d.Print(&text)
	return text.String(), err
}

// Disassembler prints a module, or single instructions of it.
type Disassembler struct {
	module *Module
	opts   DisassembleOptions
	ctx    literalContext
	names  friendlyNames
}

// NewDisassembler names the ids of m. The module need not be valid, but its
// instructions must fit the grammar.
func NewDisassembler(m *Module, opts DisassembleOptions) (*Disassembler, error) {
	d := &Disassembler{module: m, opts: opts, ctx: literalContext{newIDTable[literalFacts](m)}}
	if !opts.RawIDs {
		d.names = newFriendlyNames(m)
		if opts.Symbols {
			d.names.adopt(m.Symbols)
		}
	}
	for i := range m.Instructions {
		if inst := &m.Instructions[i]; inst.Result != 0 {
			d.ctx.record(inst)
		}
	}
	for i := range m.Instructions {
		inst := &m.Instructions[i]
		if err := d.check(inst); err != nil {
			return nil, m.errorAt(diag.Invalid, i, "%v: %v", inst.Op, err)
		}
		if !opts.RawIDs {
			d.names.suggest(inst, &d.ctx)
		}
	}
	return d, nil
}

func (d *Disassembler) check(inst *Instruction) error {
	if err := inst.CheckOperands(&d.ctx); err != nil {
		return err
	}
	if info := inst.Op.Info(); info.HasResult && inst.Result == 0 {
		return errors.New("the result id is 0")
	} else if info.HasType && inst.Type == 0 {
		return errors.New("the id of the result type is 0")
	}
	if inst.Op == OpConstant || inst.Op == OpSpecConstant {
		if wordsFor(uint32(d.ctx.numberType(inst.Type).width)) != len(inst.Operands) {
			return errors.New("its type is not a number of the size of its value")
		}
	}
	return nil
}

// Name returns id as the disassembly spells it, such as "%v4float".
func (d *Disassembler) Name(id ID) string { return string(d.appendID(nil, id)) }

// Instruction returns an instruction of the module as one line, with neither
// indentation nor a line end.
func (d *Disassembler) Instruction(inst *Instruction) string {
	return string(d.appendInstruction(nil, inst, 0))
}

// opcodeColumn is the column, from 0, at which indented opcodes begin.
const opcodeColumn = 15

// Print writes the whole module to w.
func (d *Disassembler) Print(w io.Writer) error {
	out := bufio.NewWriterSize(w, 32<<10)
	m := d.module
	if !d.opts.NoHeader {
		fmt.Fprintf(out, "; SPIR-V\n; Version: %v\n; Generator: %s; %d\n; Bound: %d\n; Schema: %d\n",
			m.Version, generatorName(m.Generator>>16), m.Generator&0xffff, m.Bound, m.Schema)
	}
	indent := opcodeColumn
	if d.opts.NoIndent {
		indent = 0
	}
	notes := commenter{d: d, offset: 4 * headerWords}
	var line []byte
	for i := range m.Instructions {
		inst := &m.Instructions[i]
		if title := notes.title(inst); title != "" {
			fmt.Fprintf(out, "\n%*s; %s\n", indent, "", title)
		}
		line = d.appendInstruction(line[:0], inst, indent)
		line = append(notes.appendComment(line, inst), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func generatorName(tool uint32) string {
	if int(tool) < len(generatorNames) && generatorNames[tool] != "" {
		return generatorNames[tool]
	}
	return fmt.Sprintf("Unknown(%d)", tool)
}

func (d *Disassembler) appendInstruction(text []byte, inst *Instruction, indent int) []byte {
	const spaces = "               "
	if inst.Result == 0 {
		text = append(text, spaces[:indent]...)
	} else {
		var buffer [32]byte
		result := append(d.appendID(buffer[:0], inst.Result), " = "...)
		text = append(append(text, spaces[:max(indent-len(result), 0)]...), result...)
	}
	text = append(text, inst.Op.String()...)
	if inst.Type != 0 {
		text = d.appendID(append(text, ' '), inst.Type)
	}
	for o := range inst.Walk(&d.ctx) {
		text = d.appendOperand(append(text, ' '), inst, o)
	}
	return text
}

func (d *Disassembler) appendID(text []byte, id ID) []byte {
	text = append(text, '%')
	if name := d.names.byID.get(id); name != "" && name != numbered {
		return append(text, name...)
	}
	return strconv.AppendUint(text, uint64(id), 10)
}

func (d *Disassembler) appendOperand(text []byte, inst *Instruction, o Operand) []byte {
	switch o.Kind {
	case KindIDRef, KindIDScope, KindIDMemorySemantics:
		return d.appendID(text, o.ID())
	case KindLiteralInteger:
		return uint32Type.appendText(text, o.Words)
	case KindLiteralFloat:
		return float32Type.appendText(text, o.Words)
	case KindLiteralContextDependentNumber:
		if inst.Op == OpSwitch {
			return d.ctx.selectorType(inst.ID(0)).appendText(text, o.Words)
		}
		return d.ctx.numberType(inst.Type).appendText(text, o.Words)
	case KindLiteralString:
		return appendQuoted(text, o.Words)
	case KindLiteralExtInstInteger:
		set := d.ctx.ExtSet(inst.ID(0))
		if set == SetDebugPrintf || set == SetDebugBreak { // spirv-as does not know their names
			set = SetNonSemantic
		}
		return append(text, set.Format(o.Words[0])...)
	case KindLiteralSpecConstantOpInteger:
		return append(text, strings.TrimPrefix(Op(o.Words[0]).String(), "Op")...)
	}
	return append(text, o.Kind.Format(o.Words[0])...)
}

func appendQuoted(text []byte, words []uint32) []byte {
	s, _ := DecodeString(words)
	text = append(text, '"')
	for i := range len(s) {
		if s[i] == '"' || s[i] == '\\' {
			text = append(text, '\\')
		}
		text = append(text, s[i])
	}
	return append(text, '"')
}
