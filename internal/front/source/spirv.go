package source

import (
	"context"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

func decodeBinary(_ context.Context, s Shader, _ Options) (*spirv.Module, error) {
	return spirv.Decode([]byte(s.Text))
}

// decodeHex reads a binary written as hexadecimal bytes, as Amber has it, or as
// words, as vkrunner has it. The magic number shows which.
func decodeHex(_ context.Context, s Shader, _ Options) (*spirv.Module, error) {
	var data []byte
	bits, number := 0, max(s.Line, 1)
	for line := range strings.Lines(s.Text) {
		line, _, _ = strings.Cut(line, "#")
		for field := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
			value, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(field), "0x"), 16, 32)
			if bits == 0 {
				if bits = 8; value == spirv.Magic {
					bits = 32
				}
			}
			if err != nil || value>>bits != 0 {
				return nil, diag.Errorf(diag.Invalid, diag.Position{File: s.File, Line: number}, "%q is not a hexadecimal number of %d bits", field, bits)
			}
			data = binary.LittleEndian.AppendUint32(data, uint32(value))[:len(data)+bits/8]
		}
		number++
	}
	return spirv.Decode(data)
}

func assemble(_ context.Context, s Shader, options Options) (*spirv.Module, error) {
	return spirv.Assemble(s.Placed(), spirv.AssembleOptions{File: s.File, Version: options.Version})
}
