// Package textfile turns the bytes of a file, as people save it, into UTF-8 with
// Unix line ends. Every reader of text goes through it.
package textfile

import (
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader decodes r as its byte-order mark says, and drops the mark. Without
// one, bytes pass unchanged. Line ends are left to the caller.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Decode returns the text of a whole file.
func Decode(data []byte) string {
	text := string(data)
	if len(data) > 0 && data[0] >= utf8.RuneSelf { // as each byte-order mark starts
		// The decoders replace what is malformed, so there is no error.
		text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), text)
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// Line returns line n of text, counting from 1, or "" if there is none.
func Line(text string, n int) string {
	for line := range strings.Lines(text) {
		if n--; n == 0 {
			return strings.TrimSuffix(line, "\n")
		}
	}
	return ""
}
