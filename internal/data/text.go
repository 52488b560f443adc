package data

import (
	"bufio"
	"io"
	"strings"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/textfile"
)

// Text files are read twice: once to count and check their values, so that the
// buffer can be allocated, and once to parse the values into it. Reading one
// therefore takes no more memory than its buffer.

const (
	// lookahead holds the longest token and the line end after it.
	lookahead = limits.DataTokenBytes + len("\r\r\n")
	chunk     = 8 * lookahead
)

// window is the unread part of a text file that is in memory. After top, it has
// a whole token, so a scanner slices its tokens out with no further checks.
type window struct {
	binder *binder
	source io.Reader // nil once it has ended
	text   string
	line   int
	err    error // the first; it ends the text
}

// openText starts a pass over the spec's file.
func (b *binder) openText() window {
	w := window{binder: b, source: textfile.NewReader(bufio.NewReaderSize(io.NewSectionReader(b.file, 0, int64(b.size)), lookahead)), line: 1}
	if b.size > limits.DataTextBytes {
		w.fail(b.limitf("the file is larger than the limit of %d GiB for text", limits.DataTextBytes>>30).WithHelp("use .npy or .bin"))
	}
	w.top()
	return w
}

// top tops the window up, and reports whether any text is left.
func (w *window) top() bool {
	if len(w.text) < lookahead && w.source != nil {
		w.read()
	}
	return w.text != ""
}

func (w *window) read() {
	var text strings.Builder
	text.Grow(len(w.text) + min(chunk, w.binder.size))
	text.WriteString(w.text)
	_, err := io.CopyN(&text, w.source, int64(chunk))
	if w.text = text.String(); err == io.EOF {
		w.source = nil
	} else if err != nil {
		w.fail(err)
	}
}

func (w *window) fail(err error) {
	if w.err == nil {
		w.err = err
	}
	w.source, w.text = nil, ""
}

func (w *window) failTooLong() {
	err := w.binder.limitf("a value or heading is longer than the limit of %d KiB", limits.DataTokenBytes>>10)
	err.Diagnostics[0].Line = w.line
	w.fail(err)
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// endLine passes the line end that begins the text. Python's csv module writes
// \r\r\n to a file that Windows opened as text.
func (w *window) endLine() {
	n := 1
	if w.text[0] == '\r' {
		if strings.HasPrefix(w.text, "\r\n") {
			n = 2
		} else if strings.HasPrefix(w.text, "\r\r\n") {
			n = 3
		}
	}
	w.text = w.text[n:]
	w.line++
}

// skipLine passes the rest of a line of any length.
func (w *window) skipLine() {
	for w.top() {
		if i := strings.IndexAny(w.text, "\r\n"); i >= 0 {
			w.text = w.text[i:]
			w.top()
			if w.err == nil {
				w.endLine()
			}
			return
		}
		w.text = ""
	}
}
