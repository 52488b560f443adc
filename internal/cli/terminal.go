package cli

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

// isTerminal reports whether w is a terminal that obeys escape sequences.
func isTerminal(w io.Writer) bool {
	f, ok := unwatched(w).(*os.File)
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
	if _, said := errors.AsType[exitStatus](err); err != nil && !said {
		newPrinter(w).Print(diag.Of(err)...)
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
