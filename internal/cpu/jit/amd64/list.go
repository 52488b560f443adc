package amd64

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"golang.org/x/arch/x86/x86asm"
)

// List writes the image in Intel syntax: its constants, then its instructions.
func (image *Image) List(w io.Writer) error {
	out := bufio.NewWriter(w)
	const perLine = 32
	for at := 0; at < image.Text; at += 4 {
		if at%perLine == 0 {
			fmt.Fprintf(out, "%5x:", at)
		}
		fmt.Fprintf(out, " %08x", binary.LittleEndian.Uint32(image.Bytes[at:]))
		if (at+4)%perLine == 0 {
			fmt.Fprintln(out)
		}
	}
	for at := image.Text; at < len(image.Bytes); {
		if at == image.Start {
			fmt.Fprintln(out, "start:")
		}
		text, size := disassemble(image.Bytes[at:], at)
		fmt.Fprintf(out, "%5x: %s\n", at, text)
		at += size
	}
	return out.Flush()
}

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
