package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/lockstep/lockstep/internal/diag"
	"github.com/lockstep/lockstep/internal/limits"
)

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// newPrinter returns a printer that uses colour on a terminal, unless NO_COLOR
// is set, and finds the lines around an excerpt in the file that it names.
func newPrinter(w io.Writer) *diag.Printer {
	return &diag.Printer{
		Out:      w,
		Colour:   isTerminal(w) && os.Getenv("NO_COLOR") == "",
		ReadFile: readContext,
	}
}

// readContext returns nothing for a pipe or a device, which a shader's debug
// information could name, and for a file too long to be source.
func readContext(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > limits.ContextBytes {
		return nil
	}
	text, _ := os.ReadFile(path) // without the file, the excerpt is shown alone
	return text
}

// printError shows any error as diagnostics, except an exitStatus.
func printError(w io.Writer, err error) {
	if _, said := errors.AsType[exitStatus](err); !said {
		newPrinter(w).Print(diag.Of(err)...)
	}
}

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

// printMessages prints users' text, a line each.
func printMessages(w io.Writer, messages []string) {
	out := bufio.NewWriter(w)
	for _, message := range messages {
		for line := range strings.SplitSeq(strings.TrimSuffix(message, "\n"), "\n") {
			out.WriteString(diag.Escape(line) + "\n")
		}
	}
	out.Flush()
}

// count returns "no findings", "1 finding" or "2 findings".
func count(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
