package spirv_test

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/spirv"
)

func TestEitherByteOrder(t *testing.T) {
	m := assemble(t, readFile(t, "testdata/syntax.spvasm"))
	var big []byte
	for _, w := range m.Words() {
		big = binary.BigEndian.AppendUint32(big, w)
	}
	for _, data := range [][]byte{m.Encode(), big} {
		if got, err := spirv.Decode(data); err != nil || !slices.Equal(got.Words(), m.Words()) {
			t.Errorf("a module that begins %x did not come back the same: %v", data[:4], err)
		}
	}
}

func TestMalformedBinaries(t *testing.T) {
	module := func(words ...uint32) []byte {
		return spirv.EncodeWords(append([]uint32{spirv.Magic, uint32(spirv.Version1_0), 0, 9, 0}, words...))
	}
	first := func(op spirv.Op, count uint32) uint32 { return count<<16 | uint32(op) }
	for want, data := range map[string][]byte{
		"does not begin with the magic number":     []byte("OpCapability Shader"),
		"21 bytes are not a whole number of words": append(module(), 0),
		"its header needs 5 words and has 2":       module()[:8],
		"is not SPIR-V 1.0 to 1.6":                 spirv.EncodeWords([]uint32{spirv.Magic, 0x20000, 0, 1, 0}),
		"has a word count of zero":                 module(0),
		"opcode 65535 is unknown":                  module(first(0xffff, 1)),
		"OpStore has 3 words and only 2 remain":    module(first(spirv.OpStore, 3), 1),
		"OpLoad ends before its result id":         module(first(spirv.OpLoad, 2), 1),
		"its Object operand is missing":            module(first(spirv.OpStore, 2), 1),
		"too many operands":                        module(first(spirv.OpReturn, 2), 1),
		"a string has no terminating zero":         module(first(spirv.OpExtension, 2), 0x61616161),
		"9999 is not a valid Capability":           module(first(spirv.OpCapability, 2), 9999),
		"the result id is 0":                       module(first(spirv.OpLabel, 2), 0),
		"is not less than the header's bound":      module(first(spirv.OpLabel, 2), 9),
		"is defined more than once":                module(first(spirv.OpLabel, 2), 1, first(spirv.OpLabel, 2), 1),
		"a 64-bit value takes 2 words, not 1":      module(first(spirv.OpTypeFloat, 3), 1, 64, first(spirv.OpConstant, 4), 1, 2, 0),
	} {
		m, err := spirv.Decode(data)
		if err == nil {
			_, err = spirv.NewIndex(m)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestMemoryDoesNotFollowTheBound(t *testing.T) {
	const id = 3_999_999_999
	m := &spirv.Module{Version: spirv.Version1_0, Bound: id + 1, Instructions: []spirv.Instruction{{Op: spirv.OpTypeVoid, Result: id}}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	x, err := spirv.NewIndex(m)
	if err != nil || x.Place(id) != 0 || !strings.Contains(disassemble(t, m), "%void = OpTypeVoid") {
		t.Fatalf("the id was not found: %v", err)
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
		t.Errorf("%d bytes were allocated", used)
	}
}

// FuzzDecode checks that a binary survives a round trip, and that nothing that reads it panics.
func FuzzDecode(f *testing.F) {
	f.Add(assemble(f, readFile(f, "testdata/syntax.spvasm")).Encode())
	f.Add(assemble(f, indexed).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := spirv.Decode(data)
		if err != nil {
			return
		}
		if binary.LittleEndian.Uint32(data) == spirv.Magic && !bytes.Equal(m.Encode(), data) {
			t.Error("the bytes changed")
		}
		_, _ = spirv.Disassemble(m, spirv.DisassembleOptions{Comments: true}) // it may refuse
		m.MinimumVersion()
		if x, err := spirv.NewIndex(m); err == nil {
			for place, inst := range m.Instructions {
				x.Source(x.Position(place).File)
				x.Name(inst.Result)
				x.Constant(inst.Result)
			}
		}
	})
}
