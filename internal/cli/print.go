package cli

import (
	"bufio"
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
	encoder := json.NewEncoder(controlEscaper{w})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// controlEscaper escapes what JSON allows in a string but a terminal obeys. Each write must hold whole characters.
type controlEscaper struct{ w io.Writer }

func (e controlEscaper) Write(text []byte) (int, error) {
	out, written := bufio.NewWriter(e.w), 0
	for i, c := range text {
		if c <= '~' {
			continue
		}
		if r, size := utf8.DecodeRune(text[i:]); unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(out, `%s\u%04x`, text[written:i], r)
			written = i + size
		}
	}
	out.Write(text[written:])
	return len(text), out.Flush()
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
