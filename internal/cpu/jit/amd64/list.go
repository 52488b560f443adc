package amd64

import (
	"bytes"
	"fmt"

	"golang.org/x/arch/x86/x86asm"
)

// disassemble gives Intel syntax.
func disassemble(code []byte, at int) (text string, size int) {
	if bytes.HasPrefix(code, vzeroupper) { // x86asm takes the next byte for its operand
		return "vzeroupper", len(vzeroupper)
	}
	in, err := x86asm.Decode(code, 64)
	if err != nil {
		return fmt.Sprintf("db %#x", code[0]), 1
	}
	return x86asm.IntelSyntax(in, uint64(at), nil), in.Len
}
