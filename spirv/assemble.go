package spirv

import (
	"cmp"
	"math"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// AssembleOptions configures [Assemble].
type AssembleOptions struct {
	// File names the text in errors, and becomes the module's File.
	File string
	// Version is the module's version. If it is zero, the text's "; Version:"
	// comment gives it, and without one, the module's [Module.MinimumVersion].
	Version Version
	// PreserveNumericIDs gives ids such as %12 that very number. Otherwise all
	// ids are numbered in order of first appearance.
	PreserveNumericIDs bool
}

// Assemble reads the assembly syntax of SPIRV-Tools, and gives the same words
// as spirv-as does. A syntax error is an [*Error] with its line and column.
func Assemble(text string, opts AssembleOptions) (*Module, error) {
	a, err := assemble(text, opts)
	if err != nil {
		return nil, err
	}
	return a.module()
}

// AssembleWords is [Assemble] without the need for the result to divide into
// known instructions, which "!" immediates and OpUnknown can prevent.
func AssembleWords(text string, opts AssembleOptions) ([]uint32, error) {
	a, err := assemble(text, opts)
	if err != nil {
		return nil, err
	}
	if a.version == 0 {
		if m, err := a.module(); err == nil {
			a.words[1] = uint32(m.Version)
		}
	}
	return a.words, nil
}

// HeaderVersion returns the version that a "; Version: 1.3" comment before the
// first instruction of assembly text gives, or zero.
func HeaderVersion(text string) Version {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != ';' {
			break
		}
		minor, found := strings.CutPrefix(line, "; Version: 1.")
		if found && len(minor)-len(strings.TrimLeft(minor, "0123456789")) == 1 {
			if v := Version1_0 + Version(minor[0]-'0')<<8; v.Known() {
				return v
			}
		}
	}
	return 0
}

type assembler struct {
	scanner
	literalContext
	file    string
	version Version // zero if it is to be worked out

	words []uint32
	lines []lineStart
	start int  // where the current instruction begins in words
	op    Op   // its opcode
	raw   bool // it has had an immediate, after which the grammar no longer applies

	names     map[string]ID
	preserved map[ID]bool
	lastID    ID
	bound     ID
}

// lineStart says that the words from offset on come from a line.
type lineStart struct {
	offset int32
	line   int32
}

func assemble(text string, opts AssembleOptions) (*assembler, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	code := strings.TrimLeft(text, "\n") // text from deep in a file comes after as many empty lines
	lines := min(strings.Count(code, "\n"), len(code)/8) + 1
	a := &assembler{
		scanner: newScanner(text),
		file:    opts.File,
		version: cmp.Or(opts.Version, HeaderVersion(text)),
		words:   make([]uint32, headerWords, headerWords+5*lines),
		lines:   make([]lineStart, 0, lines),
		names:   make(map[string]ID, lines*3/4),
		bound:   1,
	}
	a.ids.dense = make([]literalFacts, lines+1)
	if opts.PreserveNumericIDs {
		a.preserved = numericIDs(text)
	}
	for a.tok.text != "" {
		if err := a.instruction(); err != nil {
			return nil, err
		}
	}
	copy(a.words, []uint32{Magic, uint32(cmp.Or(a.version, Version1_6)), 0, uint32(a.bound), 0})
	return a, nil
}

func (a *assembler) module() (*Module, error) {
	m, err := DecodeWords(a.words)
	if err != nil {
		return nil, diag.Errorf(diag.Invalid, Position{File: a.file}, "%v", err)
	}
	m.File, m.Symbols = a.file, a.names
	lines, offset := a.lines, int32(headerWords)
	for i := range m.Instructions {
		for len(lines) > 1 && lines[1].offset <= offset {
			lines = lines[1:]
		}
		m.Instructions[i].Line = lines[0].line
		offset += int32(a.words[offset] >> 16)
	}
	if a.version == 0 {
		m.Version = m.MinimumVersion()
	}
	return m, nil
}

func numericIDs(text string) map[ID]bool {
	ids := map[ID]bool{}
	for s := newScanner(text); s.tok.text != ""; s.take() {
		if id, ok := numericID(s.tok.text); ok {
			ids[id] = true
		}
	}
	return ids
}

func numericID(word string) (ID, bool) {
	if len(word) < 2 || word[0] != '%' || word[1] > '9' {
		return 0, false
	}
	value, err := uint32Type.parse(word[1:])
	return ID(value), err == nil
}

// errorf returns a syntax error that points at tok.
func (a *assembler) errorf(tok token, format string, args ...any) error {
	start := strings.LastIndexByte(a.text[:tok.offset], '\n') + 1
	line, _, _ := strings.Cut(a.text[start:], "\n")
	at := Position{File: a.file, Line: int(tok.line), Column: tok.offset - start + 1}
	err := diag.Errorf(diag.Invalid, at, format, args...)
	note := &err.Diagnostics[0].Note
	note.Excerpt = strings.TrimSuffix(line, "\r")
	note.Width = max(min(len(tok.text), len(note.Excerpt)-at.Column+1), 0)
	return err
}

func (a *assembler) instruction() error {
	a.start, a.raw = len(a.words), false
	a.lines = append(a.lines, lineStart{int32(a.start), a.tok.line})
	var result token
	switch first := a.tok; {
	case first.text[0] == '!':
		return a.rawOperands()
	case first.text == "OpUnknown":
		return a.unknownInstruction()
	case first.text[0] == '%':
		if result = a.take(); a.take().text != "=" {
			return a.errorf(first, "unexpected %.40q: the instruction before it has all its operands, and no \"=\" follows", first.text)
		}
		if a.tok.text == "" {
			return a.errorf(a.last, "expected an opcode after \"=\", found the end of the text")
		}
	case !isOpcodeName(first.text):
		return a.errorf(first, "expected an opcode or a result id to begin an instruction, found %.40q", first.text)
	}
	name := a.take()
	info, err := a.opcode(name, result)
	if err != nil {
		return err
	}
	a.words = append(a.words, 0)
	if err := a.leadingOperands(info, result); err != nil {
		return err
	}
	if err := a.operands(info.Operands); err != nil {
		return err
	}
	if a.raw {
		if err := a.rawOperands(); err != nil {
			return err
		}
	}
	return a.finish(name, result)
}

// opcode looks up an instruction and checks that it has a result if and only if it should.
func (a *assembler) opcode(name, result token) (*OpInfo, error) {
	op, ok := LookupOp(name.text)
	if !ok {
		return nil, a.errorf(name, "unknown opcode %.60q", name.text)
	}
	a.op = op
	info := op.Info()
	switch {
	case info.HasResult && result.text == "":
		return nil, a.errorf(name, "%v has a result, so it must begin \"%%name = %[1]v\"", op)
	case !info.HasResult && result.text != "":
		return nil, a.errorf(result, "%v has no result to assign", op)
	case a.version != 0 && a.version < info.Version && info.Version != VersionNone && info.Capabilities == nil && info.Extensions == nil:
		return nil, a.errorf(name, "%v needs SPIR-V %v, and the target is %v", op, info.Version, a.version)
	}
	return info, nil
}

func (a *assembler) leadingOperands(info *OpInfo, result token) error {
	if info.HasType {
		if err := a.operand(KindIDResultType, "Result Type"); err != nil {
			return err
		}
	}
	if info.HasResult {
		return a.id(result)
	}
	return nil
}

// finish completes the instruction's first word and records its result.
func (a *assembler) finish(name, result token) error {
	words := a.words[a.start:]
	if len(words) > MaxWordCount {
		return a.errorf(name, "%v has %d words, and an instruction can have at most %d", a.op, len(words), MaxWordCount)
	}
	words[0] = uint32(len(words))<<16 | uint32(a.op)
	if result.text == "" {
		return nil
	}
	inst := splitInstruction(words)
	// A repeated label or string is left to the validator, as spirv-as leaves it.
	if a.ids.get(inst.Result).defined && (inst.Type != 0 || a.op.IsType() || a.op == OpExtInstImport) {
		return a.errorf(result, "%.60s is defined more than once", result.text)
	}
	a.record(&inst)
	if a.op == OpExtInstImport && !a.raw && a.ExtSet(inst.Result) == SetUnknown {
		return a.errorf(a.last, "unknown extended instruction set %.60q", strings.Trim(a.last.text, `"`))
	}
	return nil
}

// unknownInstruction reads "OpUnknown(opcode, word count) operands".
func (a *assembler) unknownInstruction() error {
	name := a.take()
	var first uint32
	for i, punctuation := range [...]string{"(", ","} {
		found := a.take().text == punctuation
		value, err := numberType{width: 16}.parse(a.take().text)
		if !found || err != nil {
			return a.errorf(name, "expected OpUnknown(opcode, word count)")
		}
		first |= uint32(value) << (16 * i)
	}
	count := int(first >> 16)
	if a.take().text != ")" || count == 0 {
		return a.errorf(name, "expected OpUnknown(opcode, word count), with a count of at least 1")
	}
	a.words = append(a.words, first)
	for len(a.words)-a.start < count {
		if a.atInstruction() {
			return a.errorf(name, "OpUnknown has fewer than the %d words that it announces", count)
		}
		if err := a.rawOperand(a.take()); err != nil {
			return err
		}
	}
	return nil
}

// id appends the id that tok names, numbering it if it is new.
func (a *assembler) id(tok token) error {
	id, known := a.names[tok.text]
	if !known {
		if tok.text[0] != '%' || !isIDName(tok.text[1:]) {
			return a.errorf(tok, "expected an id, which is %% and then letters, digits or underscores; found %.40q", tok.text)
		}
		if id = a.newID(tok.text); id == math.MaxUint32 {
			return a.errorf(tok, "the id is too large: the header's bound must exceed it")
		}
		a.names[tok.text], a.bound = id, max(a.bound, id+1)
	}
	a.words = append(a.words, uint32(id))
	return nil
}

func (a *assembler) newID(name string) ID {
	if a.preserved != nil {
		if id, ok := numericID(name); ok {
			return id
		}
	}
	for a.lastID++; a.preserved[a.lastID]; {
		a.lastID++
	}
	return a.lastID
}
