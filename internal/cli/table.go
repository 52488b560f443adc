package cli

import (
	"bufio"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// table is lines of users' text in columns. A row of one cell stands outside them.
type table struct {
	rows  [][]string
	right int // how many columns, from the first, hold numbers
}

func (t *table) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = diag.Escape(cell)
	}
	t.rows = append(t.rows, cells)
}

func (t *table) print(w io.Writer) {
	const widest = 80 // a longer cell pushes only its own row out
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if n := utf8.RuneCountInString(cell); len(row) > 1 && n <= widest {
				widths[i] = max(widths[i], n)
			}
		}
	}
	out := bufio.NewWriter(w)
	for _, row := range t.rows {
		var cells []string
		for i, cell := range row {
			switch padding := strings.Repeat(" ", max(0, widths[i]-utf8.RuneCountInString(cell))); {
			case widths[i] == 0 && cell == "":
			case i < t.right && len(row) > 1:
				cells = append(cells, padding+cell)
			default:
				cells = append(cells, cell+padding)
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	out.Flush()
}

// abridged returns the start of a long line of source.
func abridged(source string) string {
	const most = 60
	if runes := []rune(source); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return source
}
