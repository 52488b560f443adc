// Package spirv reads, writes and builds SPIR-V modules.
//
// A [Module] is a flat list of instructions, as in the binary form. [Decode]
// and [Assemble] make one, [Module.Encode] and [Disassemble] write one out, an
// [Index] answers questions about one, and a [Builder] emits or rewrites one.
// The opcodes, enumerations and operand tables are generated from Khronos's
// machine-readable grammar.
package spirv

//go:generate go run ./internal/gen

import "fmt"

// ID names the result of an instruction. Zero is not an id.
type ID uint32

// String returns the id as assembly spells it, such as "%12".
func (id ID) String() string { return fmt.Sprintf("%%%d", uint32(id)) }

// Version is a SPIR-V version, in the form of the header's word. Later
// versions compare greater.
type Version uint32

// The versions of SPIR-V.
const (
	Version1_0 Version = 0x10000 + iota<<8
	Version1_1
	Version1_2
	Version1_3
	Version1_4
	Version1_5
	Version1_6

	// VersionNone is the first version of a feature that only extensions give.
	VersionNone Version = 0xffffffff
)

// String returns the version as "major.minor".
func (v Version) String() string { return fmt.Sprintf("%d.%d", uint8(v>>16), uint8(v>>8)) }

// Known reports whether v is one of the versions 1.0 to 1.6.
func (v Version) Known() bool { return v >= Version1_0 && v <= Version1_6 && v&0xff == 0 }

// Module is a SPIR-V module.
type Module struct {
	Version      Version
	Generator    uint32 // the tool's registered number in the high half, its version in the low
	Bound        ID     // greater than every id
	Schema       uint32 // reserved, and zero in a valid module
	Instructions []Instruction

	// File is the name that diagnostics give the module. Whoever reads the
	// module from a file sets it.
	File string
	// Symbols holds the id that each name, such as "%main", stood for in the
	// assembly text that the module came from, if it did.
	Symbols map[string]ID
}

// count returns how many instructions have one of two opcodes.
func (m *Module) count(a, b Op) (n int) {
	for i := range m.Instructions {
		if op := m.Instructions[i].Op; op == a || op == b {
			n++
		}
	}
	return n
}

// Instruction is one SPIR-V instruction.
type Instruction struct {
	Op       Op
	Type     ID       // the result's type, or zero where Op has none
	Result   ID       // zero where Op has none
	Line     int32    // the line of assembly text, from 1; zero in a binary
	Operands []uint32 // the words after the type and the result
}

// ID returns word i of the operands as an id.
func (inst *Instruction) ID(i int) ID { return ID(inst.Operands[i]) }

// StringAt returns the literal string that begins at word i of the operands,
// and the index of the word after it.
func (inst *Instruction) StringAt(i int) (s string, next int) {
	s, n := DecodeString(inst.Operands[i:])
	return s, i + n
}

// WordCount returns the instruction's length in the binary form.
func (inst *Instruction) WordCount() int {
	return 1 + inst.Op.Info().leadingWords() + len(inst.Operands)
}

// Words returns ids as operand words.
func Words(ids ...ID) []uint32 {
	words := make([]uint32, len(ids))
	for i, id := range ids {
		words[i] = uint32(id)
	}
	return words
}
