package data

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// table is what is known of a CSV, TSV or TXT file before its values are read.
type table struct {
	*binder
	typ       *lockstep.Type // nil for an image
	separator byte

	header     []string
	headerLine int
	firstLine  int   // of the numbers
	picked     []int // the column of each field, if the header names them

	rows, columns int
	gap           int // the first empty line that a value follows
	marks         markEvidence
	split         splitNumbers
}

func (b *binder) readTable(typ *lockstep.Type) (*series, error) {
	t := &table{binder: b, typ: typ, separator: b.findSeparator()}
	record := recordOf(typ)
	if err := t.readHeader(record); err != nil {
		return nil, err
	}
	picked, unused, err := record.pick(t.header)
	if err != nil {
		return nil, t.errorAt(t.headerLine, "%v", err).WithHelp("name every field in the header, or add ,skip=%d to take the columns in order", t.firstLine-1)
	}
	t.picked = picked
	if err := t.survey(); err != nil {
		return nil, err
	}
	if err := cmp.Or(t.checkCells(), t.checkSplitNumbers()); err != nil {
		return nil, err
	}
	decimal, err := t.decimalMark()
	if err != nil {
		return nil, err
	}
	b.warnOfUnused(unused)
	return t.series(decimal), nil
}

// element returns the type of the elements of the runtime array, or nil.
func (t *table) element() *lockstep.Type {
	if t.typ != nil {
		if array, _ := t.typ.RuntimeArray(); array != nil {
			return array.Elem
		}
	}
	return nil
}

func isFloat(t *lockstep.Type) bool { return unwrapped(t).Kind == lockstep.KindFloat }

// findSeparator looks at the last row in the first window, since the first row
// may be a title. Without any separator, white space divides the values.
func (b *binder) findSeparator() byte {
	w := b.openText()
	lines := strings.FieldsFunc(w.text, func(c rune) bool { return c == '\n' || c == '\r' })
	if w.source != nil && len(lines) > 1 && len(lines[len(lines)-1]) < lookahead {
		lines = lines[:len(lines)-1] // it may be cut short
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return isComment(line) || strings.Trim(line, " \t,;") == "" })
	if len(lines) == 0 {
		return ' '
	}
	var unquoted strings.Builder
	for i, part := range strings.Split(strings.TrimSpace(lines[len(lines)-1]), `"`) {
		if i%2 == 0 {
			unquoted.WriteString(part)
		}
	}
	for _, separator := range []string{";", "|", "\t", ","} {
		isMark := separator == b.spec.decimal || separator == b.spec.thousands || separator == "," && b.spec.thousands == "."
		if strings.Contains(unquoted.String(), separator) && !isMark {
			return separator[0]
		}
	}
	switch {
	case slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(strings.TrimSpace(line), "\t") }):
		return '\t' // and the last row has an empty cell
	case b.spec.thousands == " ":
		return '\n'
	}
	return ' '
}

// readHeader reads the rows of text before the numbers. The header is the last
// of them, unless an earlier one names more fields, as above a row of units.
func (t *table) readHeader(record *record) error {
	s := t.scanCells(t.separator)
	s.skipTo(t.spec.skip + 1)
	afterText := false
	for s.top() {
		line, isComment := s.line, s.atComment()
		var row []string
		if isComment {
			row = t.commentHeadings(s.text)
			s.skipLine()
		}
		for more := !isComment; more; more = !s.endsRow {
			if s.next(); isCellOfData(s.cell) {
				t.firstLine = line
				return nil
			}
			if row = append(row, s.cell); len(row) > limits.DataFields {
				return t.limitf("the header has more than the limit of %d columns", limits.DataFields)
			}
		}
		for len(row) > 0 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		if len(row) == 0 && !isComment {
			if (afterText || s.quoted) && t.gap == 0 {
				t.gap = line
			}
			continue
		}
		t.gap, afterText = 0, !isComment
		// A header need not have the separator of the numbers.
		if words := strings.FieldsFunc(strings.Join(row, " "), isAnySeparator); record.matches(words) > max(record.matches(row), 1) {
			row = words
		}
		if known := record.matches(t.header); len(row) > 0 && (known < 2 || record.matches(row) >= known) {
			t.header, t.headerLine = row, line
		}
	}
	if s.err != nil {
		return s.err
	}
	return t.errorf("the file holds no numbers")
}

func isAnySeparator(c rune) bool { return strings.ContainsRune(" \t,;|", c) }

// commentHeadings returns the cells of a comment with no numbers. That is how NumPy writes a header.
func (t *table) commentHeadings(text string) []string {
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		text = text[:end]
	}
	row := strings.FieldsFunc(strings.TrimLeft(text, "# \t"), func(c rune) bool { return c == rune(t.separator) })
	for i := range row {
		if row[i] = strings.TrimSpace(row[i]); isCellOfData(row[i]) {
			return nil
		}
	}
	return row
}

// missingValues are what spreadsheets and statistics packages write for no number.
var missingValues = []string{"na", "n/a", "#n/a", "null", "none", "#div/0!", "#name?", "#num!", "#ref!", "#value!"}

// isCellOfData tells a number, a mistyped one or a missing one from a heading,
// so that only headings are passed over.
func isCellOfData(cell string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(cell, "+-.,($€£"))
	return unicode.IsDigit(first) || cell != "" && (isNumber(cell) || slices.Contains(missingValues, strings.ToLower(cell)))
}

// survey counts the rows, checks that each is whole, and gathers what they say of their marks.
func (t *table) survey() error {
	s := t.scanCells(t.separator)
	s.skipTo(t.firstLine)
	isPicked := make([]bool, len(t.header))
	for _, column := range t.picked {
		isPicked[column] = true
	}
	for emptyLine := 0; s.top(); {
		if s.atComment() {
			emptyLine = 0
			s.skipLine()
			continue
		}
		line := s.line
		written, filled, hole := 0, 0, -1 // cells; those up to the last with text; the first that lacks it
		for more := true; more; written, more = written+1, !s.endsRow {
			switch s.next(); {
			case t.picked != nil && written < len(isPicked) && !isPicked[written]:
			case s.cell == "" && hole < 0:
				hole = written
			case s.class&other != 0 || s.class&point != 0 && !t.marks.decimal[0]:
				t.marks.add(s.cell, line)
			}
			if s.cell != "" {
				filled = written + 1
			}
			if written > 0 || !s.endsRow {
				t.split.add(s, written, line)
			}
		}
		switch {
		case s.err != nil:
		case filled == 0 && written == 1 && s.quoted:
			return t.errorAt(line, "the value is empty") // as pandas writes a missing one in a single column
		case filled == 0:
			emptyLine = cmp.Or(emptyLine, line)
		default:
			if hole >= 0 || filled != t.columns {
				if err := t.checkRow(line, written, filled, hole); err != nil {
					return err
				}
			}
			t.split.endRow(t.rows == 0)
			t.rows, t.gap = t.rows+1, cmp.Or(t.gap, emptyLine)
		}
	}
	return s.err
}

// checkRow takes the width from the first row, or from a header that names the fields.
func (t *table) checkRow(line, written, filled, hole int) error {
	const cure = "if a mark is decimal or stands between thousands, add ,decimal=comma or ,thousands=comma or ,thousands=space; to pass over a title, add ,skip=LINES"
	if t.picked != nil {
		t.columns = len(t.header)
	} else if t.rows == 0 {
		t.columns = filled
	}
	isNamed := hole >= 0 && hole < len(t.header) && len(t.header) <= written && t.separator != ' '
	switch {
	case isNamed:
		return t.errorAt(line, "column %d, %.40q, is empty", hole+1, t.header[hole])
	case t.picked != nil && (filled > t.columns || filled <= slices.Max(t.picked) || filled < t.columns && t.separator == ' '):
		return t.errorAt(line, "this row has %s, and the header has %d", plural(filled, "value"), t.columns).WithHelp(cure)
	case t.picked == nil && filled != t.columns:
		return t.errorAt(line, "this row has %s, and line %d has %d", plural(filled, "value"), t.firstLine, t.columns).WithHelp(cure)
	case hole >= 0 && hole < filled:
		return t.errorAt(line, "column %d is empty", hole+1)
	}
	return nil
}

func (t *table) checkCells() error {
	switch {
	case t.columns == 1 && t.gap != 0 && !t.spec.skipsEmpty:
		return t.errorAt(t.gap, "the line is empty, which in a single column may be a missing value").
			WithHelp("fill it in, or add ,empty=skip to pass over empty lines")
	case t.picked == nil && len(t.header) == t.columns && t.header[0] == "":
		return t.errorAt(t.firstLine, "the first column has no name, so it may be row numbers rather than data").
			WithHelp("save the file without them (index=False in pandas), or add ,skip=%d to read them too", t.firstLine-1)
	}
	return nil
}

// tableReader is the second pass over a table.
type tableReader struct {
	*table
	cells   *cellScanner
	decimal string
	between string    // the marks that may stand between thousands
	odd     charClass // of the cells that need rewriting
	line    int
	row     []string
}

func (t *table) series(decimal string) *series {
	r := &tableReader{table: t, cells: t.scanCells(t.separator), decimal: decimal, odd: other}
	r.cells.skipTo(t.firstLine)
	if decimal != "." {
		r.odd |= point
	}
	if t.spec.thousands != noMark {
		r.between = otherMark(decimal) + groupMarks
		if t.separator != ',' || t.spec.thousands == " " { // or 0,5 100,5 would hold 5100
			r.between += " "
		}
	}
	s := &series{item: r.nextCell, line: func() int { return r.line }}
	columns := t.columns
	if t.picked != nil {
		s.item, columns = r.nextField, len(t.picked)
	}
	if s.count = t.rows * columns; t.rows > 1 && columns > 1 || t.typ == nil {
		s.shape = []int{t.rows, columns}
	}
	return s
}

// advance reads a cell that is not in a comment, and reports whether there was one.
func (r *tableReader) advance() bool {
	s := r.cells
	for s.endsRow {
		if !s.top() {
			return false
		} else if r.line = s.line; !s.atComment() {
			break
		}
		s.skipLine()
	}
	s.next()
	return true
}

func (r *tableReader) nextCell(_ int, t *lockstep.Type) (scalar, error) {
	for s := r.cells; r.advance(); {
		if s.class&r.odd != 0 && s.cell != "" {
			return r.parse(t, s.cell)
		} else if s.cell != "" {
			return parseScalar(t, s.cell)
		}
	}
	return scalar{}, cmp.Or(r.cells.err, errChanged)
}

func (r *tableReader) nextField(i int, t *lockstep.Type) (scalar, error) {
	field := i % len(r.picked)
	for isEmpty := field == 0; isEmpty; {
		for r.row = r.row[:0]; (len(r.row) == 0 || !r.cells.endsRow) && r.advance(); {
			if isEmpty = isEmpty && r.cells.cell == ""; len(r.row) < r.columns {
				r.row = append(r.row, r.cells.cell)
			}
		}
		isEmpty = isEmpty && len(r.row) > 0
	}
	if r.picked[field] >= len(r.row) {
		return scalar{}, cmp.Or(r.cells.err, errChanged)
	}
	return r.parse(t, r.row[r.picked[field]])
}

// parse reads a cell by the file's marks.
func (r *tableReader) parse(t *lockstep.Type, cell string) (scalar, error) {
	if r.decimal == "." {
		if s, err := parseScalar(t, cell); err == nil {
			return s, nil
		}
	}
	whole, fraction, hasMark := strings.Cut(cell, r.decimal)
	plain := ungroup(whole, r.between)
	if hasMark {
		plain += "." + fraction
	}
	wrong := otherMark(r.decimal)
	if strings.Contains(ungroup(whole, r.between), wrong) || strings.Contains(fraction, wrong) {
		return scalar{}, fmt.Errorf("%.40q has %q where the file's decimal mark is %q", cell, wrong, r.decimal)
	}
	s, err := parseScalar(t, plain)
	if err != nil && !isNumber(plain) {
		if err = errSyntax(cell); r.separator == ',' && ungroup(whole, " ") != whole {
			err = fmt.Errorf("%w; if its spaces stand between thousands, add ,thousands=space", err)
		}
	}
	return s, err
}
