package target

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
)

// Image is machine code that runs at any address.
//
// Both entries are called with the context in a register that the target
// chooses. They return when the kernel ends or needs the host.
type Image struct {
	Bytes     []byte // the pool of constants, then from Text on the instructions
	Text      int
	Start     int // runs the kernel; with coroutines, also where each one starts
	Continue  int // goes on after a host call
	FrameSize int
	Width     int // lanes in a vector
	Locations []mir.Location

	// Disassemble returns the instruction that starts code, which lies at the given offset.
	Disassemble func(code []byte, at int) (text string, size int)
}

// List writes the image's constants, then its instructions.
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
		text, size := image.Disassemble(image.Bytes[at:], at)
		fmt.Fprintf(out, "%5x: %s\n", at, text)
		at += size
	}
	return out.Flush()
}
