package spirv

import (
	"encoding/binary"
	"fmt"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Magic is the first word of every module.
const Magic = 0x07230203

const (
	headerWords = 5
	// MaxWordCount is the length of the longest instruction that can be encoded.
	MaxWordCount = 0xffff
)

// IsBinary reports whether data begins as a SPIR-V binary of either byte order does.
func IsBinary(data []byte) bool {
	return len(data) >= 4 && (binary.LittleEndian.Uint32(data) == Magic || binary.BigEndian.Uint32(data) == Magic)
}

// Decode reads a binary module of either byte order. It checks that the words
// divide into known instructions; [NewIndex] checks their operands. The module
// does not share memory with data.
func Decode(data []byte) (*Module, error) {
	if !IsBinary(data) {
		return nil, malformed("not a SPIR-V binary: it does not begin with the magic number 0x%08x", Magic)
	}
	if len(data)%4 != 0 {
		return nil, malformed("the module is truncated: its %d bytes are not a whole number of words", len(data))
	}
	words := make([]uint32, len(data)/4)
	if binary.LittleEndian.Uint32(data) == Magic {
		for i := range words {
			words[i] = binary.LittleEndian.Uint32(data[4*i:])
		}
	} else {
		for i := range words {
			words[i] = binary.BigEndian.Uint32(data[4*i:])
		}
	}
	return DecodeWords(words)
}

// DecodeWords is [Decode] for words in the host's order. The module's operands
// are slices of words.
func DecodeWords(words []uint32) (*Module, error) {
	if len(words) < headerWords {
		return nil, malformed("the module is truncated: its header needs %d words and has %d", headerWords, len(words))
	}
	if words[0] != Magic {
		return nil, malformed("not a SPIR-V binary: it does not begin with the magic number 0x%08x", Magic)
	}
	m := &Module{Version: Version(words[1]), Generator: words[2], Bound: ID(words[3]), Schema: words[4]}
	if !m.Version.Known() {
		return nil, malformed("the header's version word 0x%08x is not SPIR-V 1.0 to 1.6", words[1])
	}
	count := 0
	for at := headerWords; at < len(words); at += int(words[at] >> 16) {
		if err := checkFraming(words[at:]); err != nil {
			return nil, malformed("instruction %d, at byte %#x: %v", count, 4*at, err)
		}
		count++
	}
	m.Instructions = make([]Instruction, count)
	rest := words[headerWords:]
	for i := range m.Instructions {
		n := int(rest[0] >> 16)
		m.Instructions[i], rest = splitInstruction(rest[:n:n]), rest[n:]
	}
	return m, nil
}

// checkFraming checks that words begin with a whole, known instruction.
func checkFraming(words []uint32) error {
	op, n := Op(words[0]), int(words[0]>>16)
	info := op.Info()
	switch {
	case n == 0:
		return fmt.Errorf("%v has a word count of zero", op)
	case info == nil:
		return fmt.Errorf("opcode %d is unknown", op)
	case n > len(words):
		return fmt.Errorf("the module is truncated: %v has %d words and only %d remain", op, n, len(words))
	case n <= info.leadingWords():
		return fmt.Errorf("%v ends before its result id", op)
	}
	return nil
}

func splitInstruction(words []uint32) Instruction {
	inst := Instruction{Op: Op(words[0])}
	leading := inst.Op.Info().leadingWords()
	if leading == 2 {
		inst.Type = ID(words[1])
	}
	if leading > 0 {
		inst.Result = ID(words[leading])
	}
	inst.Operands = words[1+leading:]
	return inst
}

func malformed(format string, args ...any) error {
	return diag.Errorf(diag.Invalid, diag.Position{}, format, args...)
}

// Words returns the module's binary form as words. No instruction may be
// longer than [MaxWordCount], which [NewIndex] checks.
func (m *Module) Words() []uint32 {
	words := m.appendHeader(make([]uint32, 0, m.wordCount()))
	for i := range m.Instructions {
		inst := &m.Instructions[i]
		words = append(inst.appendLeadingWords(words), inst.Operands...)
	}
	return words
}

// Encode returns the module's binary form, in little-endian order.
func (m *Module) Encode() []byte {
	var few [headerWords]uint32
	data := appendBytes(make([]byte, 0, 4*m.wordCount()), m.appendHeader(few[:0]))
	for i := range m.Instructions {
		inst := &m.Instructions[i]
		data = appendBytes(appendBytes(data, inst.appendLeadingWords(few[:0])), inst.Operands)
	}
	return data
}

func (m *Module) wordCount() int {
	n := headerWords
	for i := range m.Instructions {
		n += m.Instructions[i].WordCount()
	}
	return n
}

func (m *Module) appendHeader(words []uint32) []uint32 {
	return append(words, Magic, uint32(m.Version), m.Generator, uint32(m.Bound), m.Schema)
}

// appendLeadingWords appends the words that come before the operands.
func (inst *Instruction) appendLeadingWords(words []uint32) []uint32 {
	leading := inst.Op.Info().leadingWords()
	first := uint32(1+leading+len(inst.Operands))<<16 | uint32(inst.Op)
	switch leading {
	case 2:
		return append(words, first, uint32(inst.Type), uint32(inst.Result))
	case 1:
		return append(words, first, uint32(inst.Result))
	}
	return append(words, first)
}

// EncodeWords returns words as little-endian bytes.
func EncodeWords(words []uint32) []byte { return appendBytes(make([]byte, 0, 4*len(words)), words) }

func appendBytes(data []byte, words []uint32) []byte {
	for _, w := range words {
		data = binary.LittleEndian.AppendUint32(data, w)
	}
	return data
}
