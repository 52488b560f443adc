package source

import (
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

func decodeBinary(_ context.Context, s Shader, _ Options) (*spirv.Module, error) {
	return spirv.Decode([]byte(s.Text))
}

// hexSyntax matches what may surround the numbers of a binary written as text:
// comments, the fences of Markdown, and the declaration of an array in C, Rust or the like.
var hexSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?://|#|\x60{3}).*|/\*(?s:.*?)\*/|^.*=|[][{},;&]`)
})

// hexFields yields the numbers of a binary written as text, each with its line.
func hexFields(text string) iter.Seq2[int, string] {
	text = hexSyntax().ReplaceAllStringFunc(text, func(s string) string { return " " + strings.Repeat("\n", strings.Count(s, "\n")) })
	return func(yield func(int, string) bool) {
		number, first := 0, true
		for line := range strings.Lines(text) {
			for field := range strings.FieldsSeq(line) {
				if first {
					first = false
					if _, err := parseHex(field); err != nil {
						break // a title, such as the file's name
					}
				}
				if !yield(number, field) {
					return
				}
			}
			number++
		}
	}
}

func parseHex(field string) (uint64, error) {
	return strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(field), "0x"), "u"), 16, 32)
}

func appendHex(data []byte, value uint64, bits int) []byte {
	return binary.LittleEndian.AppendUint32(data, uint32(value))[:len(data)+bits/8]
}

// hexBits returns the size of the numbers in a binary that starts with the given one.
func hexBits(first uint64) int {
	if first > math.MaxUint8 {
		return 32
	}
	return 8
}

// startsAsHex reports whether the first numbers of a text are SPIR-V's magic number.
func startsAsHex(text string) bool {
	head := text[:min(len(text), headBytes)]
	if !strings.Contains(head, "23") { // spares most source the search
		return false
	}
	var data []byte
	for _, field := range hexFields(head) {
		value, err := parseHex(field)
		if data = appendHex(data, value, hexBits(value)); err != nil || len(data) >= 4 {
			break
		}
	}
	return spirv.IsBinary(data)
}

// decodeHex reads a binary written as hexadecimal bytes, as Amber has it, or as
// words, as vkrunner and glslang -x have it. The magic number shows which.
func decodeHex(_ context.Context, s Shader, _ Options) (*spirv.Module, error) {
	var data []byte
	bits := 0
	for line, field := range hexFields(s.Text) {
		value, err := parseHex(field)
		if bits = cmp.Or(bits, hexBits(value)); err != nil || value>>bits != 0 {
			return nil, diag.Errorf(diag.Invalid, diag.Position{File: s.File, Line: max(s.Line, 1) + line}, "%q is not a hexadecimal number of %d bits", field, bits)
		}
		data = appendHex(data, value, bits)
	}
	return spirv.Decode(data)
}

func assemble(_ context.Context, s Shader, options Options) (*spirv.Module, error) {
	return spirv.Assemble(s.Placed(), spirv.AssembleOptions{File: s.File, Version: options.Version})
}
