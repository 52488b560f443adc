package arm64

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
)

// disassemble gives GNU syntax.
func disassemble(code []byte, at int) (text string, size int) {
	in, err := arm64asm.Decode(code)
	if err != nil {
		return describe(binary.LittleEndian.Uint32(code)), 4
	}
	text = strings.TrimSpace(arm64asm.GNUSyntax(in))
	for _, arg := range in.Args {
		if distance, ok := arg.(arm64asm.PCRel); ok {
			text = strings.Replace(text, distance.String(), fmt.Sprintf("%#x", at+int(distance)), 1)
		}
	}
	return text, 4
}

// describe spells the forms that are newer than arm64asm, none of which has an immediate.
func describe(w uint32) string {
	const registerFields = 31 | 31<<5 | 31<<16
	for _, f := range forms {
		switch {
		case w&^registerFields == f.bits:
			return spell(f.syntax, w)
		case f.flags&atomic == 0:
		case w&^registerFields == f.bits|1<<30:
			return spell(strings.ReplaceAll(f.syntax, "W", "X"), w)
		case w&^registerFields == f.bits^3<<30:
			return spell(strings.Replace(f.syntax, " ", "h ", 1), w)
		}
	}
	return fmt.Sprintf(".inst %#08x", w)
}

// spell returns a form's syntax with the registers of w.
func spell(syntax string, w uint32) string {
	return regexp.MustCompile(`[A-Z][dnm](\+\d)?`).ReplaceAllStringFunc(syntax, func(name string) string {
		n := w >> map[byte]int{'d': 0, 'n': 5, 'm': 16}[name[1]] & 31
		if len(name) > 2 {
			n += uint32(name[3] - '0')
		}
		return fmt.Sprint(strings.ToLower(name[:1]), n)
	})
}
