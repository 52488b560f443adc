package data

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep"
)

// table is the numbers of a CSV file, in rows of one length.
type table struct {
	separator rune
	header    []string // the last row of text before the numbers
	cells     []string
	columns   int
	lines     []int // of each row
}

func (b *binder) readCSV(t *lockstep.Type) (*series, error) {
	text, err := b.text()
	if err != nil {
		return nil, err
	}
	tab, err := b.readTable(text)
	if err != nil {
		return nil, err
	}
	if unused := tab.pickColumns(columnNames(t)); len(unused) > 0 {
		b.warnf("%s has no field for these columns, which are passed over: %.200q", b.value.Name, unused)
	}
	if err := b.settleDecimalMark(tab, t); err != nil {
		return nil, err
	}
	s := textSeries(tab.cells)
	s.line = func(i int) int { return tab.lines[i/tab.columns] }
	if len(tab.lines) > 1 && tab.columns > 1 || t == nil {
		s.shape = []int{len(tab.lines), tab.columns}
	}
	return s, nil
}

// separatorOf looks at the last row, since the first may be a title. Without
// any separator, or with commas that are known to be decimal, white space
// divides the values.
func (b *binder) separatorOf(text string) rune {
	start := strings.LastIndexByte(strings.TrimRight(text, " \t\n,;"), '\n') + 1
	last, _, _ := strings.Cut(text[start:], "\n")
	for _, separator := range ";|\t," {
		if strings.ContainsRune(strings.TrimSpace(last), separator) && string(separator) != b.spec.decimal {
			return separator
		}
	}
	return ' '
}

func (b *binder) readTable(text string) (*table, error) {
	tab := &table{separator: b.separatorOf(text)}
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes = tab.separator, -1, true
	r.TrimLeadingSpace = tab.separator != '\t'
	for {
		row, err := r.Read()
		if err == io.EOF {
			break
		} else if failure, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, b.errorAt(failure.Line, "%v", failure.Err)
		}
		line, _ := r.FieldPos(0)
		written := len(row)
		switch row = tidy(row); {
		case line <= b.spec.skip:
		case written == 1 && len(row) == 0 && strings.HasSuffix(strings.TrimSpace(text[:r.InputOffset()]), `""`):
			return nil, b.errorAt(line, "the value is empty") // as pandas writes a missing one in a single column
		case len(row) == 0:
		case row[0] == "#" || strings.HasPrefix(row[0], "# "): // not a spreadsheet's #REF!
			tab.comment(row)
		case tab.lines == nil && !slices.ContainsFunc(row, isCellOfData):
			tab.header = row
		case tab.lines != nil && len(row) != tab.columns:
			return nil, b.errorAt(line, "this row has %s, and line %d has %d", plural(len(row), "value"), tab.lines[0], tab.columns).
				WithHelp("if the commas are decimal, add ,decimal=comma; to pass over a title, add ,skip=LINES")
		case len(row) < len(tab.header) && len(tab.header) <= written && tab.separator != ' ':
			return nil, b.errorAt(line, "column %d, %.40q, is empty", len(row)+1, tab.header[len(row)])
		case slices.Contains(row, ""):
			return nil, b.errorAt(line, "column %d is empty", slices.Index(row, "")+1)
		default:
			tab.cells, tab.lines, tab.columns = append(tab.cells, row...), append(tab.lines, line), len(row)
		}
	}
	switch {
	case tab.lines == nil:
		return nil, b.errorf("the file holds no numbers")
	case len(tab.header) == tab.columns && tab.header[0] == "":
		return nil, b.errorAt(tab.lines[0], "the first column has no name, so it may be row numbers rather than data").
			WithHelp("save the file without them (index=False in pandas), or add ,skip=%d to read them too", tab.lines[0]-1)
	}
	return tab, nil
}

// comment passes over a row that begins with "# ". That is how NumPy writes a header.
func (tab *table) comment(row []string) {
	if row[0] = strings.TrimLeft(row[0], "# "); row[0] == "" && tab.separator == ' ' {
		row = row[1:]
	}
	if tab.lines == nil && !slices.ContainsFunc(row, isCellOfData) {
		tab.header = row
	}
}

// tidy trims the cells of a row, and drops the empty ones that end it.
func tidy(row []string) []string {
	for i, cell := range row {
		row[i] = strings.ReplaceAll(strings.TrimSpace(cell), "\u2212", "-")
	}
	for len(row) > 0 {
		last := &row[len(row)-1]
		if *last = strings.TrimRight(*last, ",; \t"); *last != "" {
			break
		}
		row = row[:len(row)-1]
	}
	return row
}

// isCellOfData tells a number, a mistyped one or a missing one from a heading,
// so that only headings are passed over.
func isCellOfData(cell string) bool {
	if isNumber(cell) || slices.Contains([]string{"na", "n/a", "#n/a", "null", "none", "#div/0!", "#name?", "#num!", "#ref!", "#value!"}, strings.ToLower(cell)) {
		return true
	}
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(cell, "+-.,($€£"))
	return unicode.IsDigit(first)
}

// settleDecimalMark rewrites decimal commas as points. Semicolons between
// values go with decimal commas, and other separators with points; the other
// mark is believed only where it cannot be one between thousands.
func (b *binder) settleDecimalMark(tab *table, t *lockstep.Type) error {
	const cure = "add ,decimal=point or ,decimal=comma, and leave out marks between thousands"
	mark := b.spec.decimal
	if mark == "" {
		usual, other := ".", ","
		if tab.separator == ';' {
			usual, other = other, usual
		}
		mark = usual
		if i := slices.IndexFunc(tab.cells, func(cell string) bool { return strings.Contains(cell, other) }); i >= 0 {
			if !slices.ContainsFunc(tab.cells, func(cell string) bool { return strings.Contains(cell, other) && !mayGroup(cell, other) }) {
				return b.errorAt(tab.lines[i/tab.columns], "%q is ambiguous: the mark may be decimal, or stand between thousands", tab.cells[i]).WithHelp(cure)
			}
			mark = other
		} else if tab.mayBeOneColumn(t) {
			return b.errorAt(tab.lines[0], "\"%s,%s\" is ambiguous: it may be two values, or one with a decimal comma", tab.cells[0], tab.cells[1]).WithHelp(cure)
		}
	}
	other := strings.Replace(".,", mark, "", 1)
	for i, cell := range tab.cells {
		if strings.Contains(cell, other) {
			return b.errorAt(tab.lines[i/tab.columns], "%.40q has %q where the file's decimal mark is %q", cell, other, mark).WithHelp(cure)
		}
		tab.cells[i] = strings.Replace(cell, ",", ".", 1)
	}
	return nil
}

// mayGroup reports whether cell looks like 1,234.
func mayGroup(cell, mark string) bool {
	whole, rest, _ := strings.Cut(strings.TrimLeft(cell, "+-"), mark)
	return len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' && len(rest) == 3 && isDigits(whole+rest)
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// mayBeOneColumn reports whether rows such as 1,5 could be one float each, with
// nothing in the header or the type to decide.
func (tab *table) mayBeOneColumn(t *lockstep.Type) bool {
	if t == nil || tab.separator != ',' || tab.columns != 2 || len(tab.header) == 2 {
		return false
	}
	if array, _ := t.RuntimeArray(); array == nil || unwrapped(array.Elem).Kind != lockstep.KindFloat {
		return false
	}
	for pair := range slices.Chunk(tab.cells, 2) {
		if !isDigits(strings.TrimPrefix(pair[0], "-")) || !isDigits(pair[1]) {
			return false
		}
	}
	return true
}

// mostColumns is the widest struct that is written as a row with a header.
const mostColumns = 1024

// columnNames returns the header of an array of structs, or nil for any other type.
func columnNames(t *lockstep.Type) []string {
	if t == nil {
		return nil
	}
	if t = unwrapped(t); t.Kind != lockstep.KindArray || unwrapped(t.Elem).Kind != lockstep.KindStruct || t.Elem.Scalars > mostColumns {
		return nil
	}
	names := make([]string, t.Elem.Scalars)
	for i := range names {
		names[i] = strings.TrimPrefix(pathIn(t.Elem, i), ".")
		// A name that could pass for a number or a spreadsheet's formula is made plain text.
		if first, _ := utf8.DecodeRuneInString(names[i]); !unicode.IsLetter(first) && first != '_' || isCellOfData(names[i]) {
			names[i] = "_" + names[i]
		}
	}
	return names
}

// pickColumns follows a header that names every field, in any order and either
// case, and returns the headings of the columns that it drops.
func (tab *table) pickColumns(names []string) (unused []string) {
	if len(names) == 0 || len(tab.header) != tab.columns {
		return nil
	}
	from := make([]int, len(names))
	for i, name := range names {
		if from[i] = slices.Index(tab.header, name); from[i] < 0 {
			from[i] = slices.IndexFunc(tab.header, func(heading string) bool { return strings.EqualFold(heading, name) })
		}
		if from[i] < 0 || slices.Contains(from[:i], from[i]) {
			return nil
		}
	}
	for column, heading := range tab.header {
		if !slices.Contains(from, column) {
			if slices.Contains(names, heading) {
				return nil // the row holds several elements
			}
			unused = append(unused, heading)
		}
	}
	cells := make([]string, 0, len(tab.lines)*len(names))
	for row := range slices.Chunk(tab.cells, tab.columns) {
		for _, column := range from {
			cells = append(cells, row[column])
		}
	}
	tab.header, tab.cells, tab.columns = names, cells, len(names)
	return unused
}

// writeCSV writes a row for each element of an array, or each row of an image.
func (v *Value) writeCSV(w io.Writer) error {
	t, shape := v.form.tree(), v.axes()
	columns := 1
	if len(shape) > 1 {
		columns = cmp.Or(product(shape[1:]), 1)
	}
	out := csv.NewWriter(w)
	if names := columnNames(t); len(names) == columns {
		out.Write(names)
	}
	row := make([]string, columns)
	for i := range t.Scalars {
		s := v.at(i)
		if row[i%columns] = s.String(); s.typ.Kind == lockstep.KindFloat && isDigits(strings.TrimPrefix(row[i%columns], "-")) {
			row[i%columns] += ".0" // or two of them would read as one with a decimal comma
		}
		if i%columns == columns-1 {
			out.Write(row)
		}
	}
	out.Flush()
	return out.Error()
}
