package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printJSON writes the one object that --json promises.
func printJSON[T any](w io.Writer, value T) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return writeWithoutControls(w, text.Bytes())
}

// writeWithoutControls escapes what JSON allows in a string but a terminal obeys.
func writeWithoutControls(w io.Writer, text []byte) error {
	out := bufio.NewWriter(w)
	for {
		i := bytes.IndexFunc(text, func(r rune) bool { return r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) })
		if i < 0 {
			out.Write(text)
			return out.Flush()
		}
		r, size := utf8.DecodeRune(text[i:])
		fmt.Fprintf(out, `%s\u%04x`, text[:i], r)
		text = text[i+size:]
	}
}

// count returns "no findings", "1 finding" or "2 findings".
func count(n int, noun string) string {
	plural := noun + "s"
	if strings.HasSuffix(noun, "ch") || strings.HasSuffix(noun, "ss") {
		plural = noun + "es"
	}
	switch n {
	case 0:
		return "no " + plural
	case 1:
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + plural
}
