package console

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// IsTerminal reports whether w is a terminal that obeys escape sequences.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// NewPrinter returns a printer that uses colour on a terminal, unless NO_COLOR
// is set, and finds the lines around an excerpt in the file that it names.
func NewPrinter(w io.Writer) *diag.Printer {
	return &diag.Printer{
		Out:      w,
		Colour:   IsTerminal(w) && os.Getenv("NO_COLOR") == "",
		ReadFile: ReadContext,
	}
}

// ReadContext returns nothing for a pipe or a device, which a shader's debug
// information could name, and for a file too long to be source.
func ReadContext(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > limits.ContextBytes {
		return nil
	}
	text, _ := os.ReadFile(path) // without the file, the excerpt is shown alone
	return text
}

// PrintError shows any error as diagnostics, except a Status.
func PrintError(w io.Writer, err error) {
	if _, said := errors.AsType[Status](err); !said {
		NewPrinter(w).Print(diag.Of(err)...)
	}
}

// PrintMessages prints users' text, a line each.
func PrintMessages(w io.Writer, messages []string) {
	out := bufio.NewWriter(w)
	for _, message := range messages {
		for line := range strings.SplitSeq(strings.TrimSuffix(message, "\n"), "\n") {
			out.WriteString(diag.Escape(line) + "\n")
		}
	}
	out.Flush()
}
