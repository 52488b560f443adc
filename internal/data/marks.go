package data

import (
	"strings"
)

// This file settles which mark in a table's numbers is decimal, and which stands
// between thousands. It never guesses: a table that can be read two ways is an
// error, which names the options that choose.

// sample is a cell or a row that a message quotes. Its line is zero if none was seen.
type sample struct {
	line int
	text string
}

func (s *sample) keepFirst(line int, text string) {
	if s.line == 0 {
		*s = sample{line, text}
	}
}

const marks = ".,"

// markEvidence is what cells say of each of the marks.
type markEvidence struct {
	decimal [2]bool   // some cell can be read only with this as its decimal mark
	either  [2]sample // a cell such as 1,234
}

func (e *markEvidence) add(cell string, line int) {
	last := strings.LastIndexAny(cell, marks)
	if last < 0 {
		return
	}
	mark := strings.IndexByte(marks, cell[last])
	switch whole, rest := cell[:last], cell[last+1:]; {
	case strings.IndexByte(whole, marks[mark]) >= 0:
		e.decimal[1-mark] = true
	case isLeadingGroup(whole) && isGroup(rest):
		e.either[mark].keepFirst(line, cell)
	default:
		e.decimal[mark] = true
	}
}

// decimalMark goes by the cells, and else by custom: semicolons between values
// go with decimal commas, and other separators with points.
func (t *table) decimalMark() (string, error) {
	usual := 0
	if t.separator == ';' {
		usual = 1
	}
	switch doubt := t.marks.either[1-usual]; {
	case t.spec.decimal != "":
		return t.spec.decimal, nil
	case t.spec.thousands == "." || t.spec.thousands == ",":
		return otherMark(t.spec.thousands), nil
	case t.marks.decimal[usual]:
		return marks[usual:][:1], nil
	case t.marks.decimal[1-usual]:
		return marks[1-usual:][:1], nil
	case doubt.line != 0:
		return "", t.errorAt(doubt.line, "%q is ambiguous: the mark may be decimal, or stand between thousands", doubt.text).WithHelp(chooseDecimal)
	}
	return marks[usual:][:1], nil
}

const chooseDecimal = "add ,decimal=point or ,decimal=comma"

func otherMark(mark string) string { return strings.Replace(marks, mark, "", 1) }

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

func unsigned(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func isGroup(text string) bool { return len(text) == 3 && isDigits(text) }

// isLeadingGroup reports whether text could come before the first mark between thousands.
func isLeadingGroup(text string) bool {
	text = unsigned(text)
	return len(text) <= 3 && isDigits(text) && text[0] != '0'
}

// isLastGroup reports whether text could come after the last mark between thousands.
func isLastGroup(text string) bool {
	return len(text) >= 3 && isGroup(text[:3]) && (len(text) == 3 || strings.IndexByte(marks, text[3]) >= 0 && isDigits(text[4:]))
}

// groupMarks stand between thousands whatever the decimal mark: apostrophes,
// and the spaces that do not break.
const groupMarks = "'\u2019\u00a0\u2009\u202f"

// ungroup removes the marks from an integer such as 1,234,567. It leaves any other text alone.
func ungroup(whole, between string) string {
	i := strings.IndexAny(whole, between)
	if i < 0 || !isLeadingGroup(whole[:i]) {
		return whole
	}
	rest := whole[i:]
	mark := rest[:len(rest)-len(strings.TrimLeft(rest, between))]
	for group := range strings.SplitSeq(rest[len(mark):], mark) {
		if !isGroup(group) || len([]rune(mark)) > 1 {
			return whole
		}
	}
	return strings.ReplaceAll(whole, mark, "")
}

// splitNumbers is the evidence that the separator also stands inside numbers,
// where nothing quotes them: a column of 1,000.5 or 1 000 or 1,5 looks like two.
type splitNumbers struct {
	previous string // cell of this row
	inGroups bool   // a mark between thousands could follow it
	joints   int    // separators of this row that could be such marks

	fewestJoints int    // of any row
	joint        sample // the first
	zeroPadded   sample // one such as 1,000, whose second half is an odd way to write a value
	fractions    bool   // some joint is as in 1,234.5

	pair       sample // the first row, if it is as 1,5
	otherPairs bool   // some row is not
}

func (n *splitNumbers) add(s *cellScanner, column, line int) {
	cell, touches := s.cell, column > 0 && !s.padded && !s.quoted
	joined := func() string { return n.previous + string(s.separator) + cell }
	isJoint := touches && n.inGroups && isLastGroup(cell)
	if isJoint {
		if n.joints++; n.joint.line == 0 {
			n.joint = sample{line, joined()}
		}
		if cell[0] == '0' && n.zeroPadded.line == 0 {
			n.zeroPadded = sample{line, joined()}
		}
		n.fractions = n.fractions || len(cell) > 3
	}
	if column == 1 && !n.otherPairs {
		fraction, _, _ := strings.Cut(strings.ToLower(cell), "e")
		if n.otherPairs = !touches || !isDigits(fraction) || !isDigits(unsigned(ungroup(n.previous, ". "+groupMarks))); n.pair.line == 0 {
			n.pair = sample{line, joined()}
		}
	}
	if s.quoted {
		cell = ""
	}
	n.previous, n.inGroups = cell, isJoint && len(cell) == 3 || isLeadingGroup(cell)
}

func (n *splitNumbers) endRow(first bool) {
	if first || n.joints < n.fewestJoints {
		n.fewestJoints = n.joints
	}
	n.joints = 0
}

// mostJoints is the most marks that a number is thought to have between its thousands.
const mostJoints = 3

// checkSplitNumbers refuses a table whose columns may be the pieces of fewer,
// unless its header, the shader's type or an option says how many there are.
func (t *table) checkSplitNumbers() error {
	n, named := &t.split, len(t.header) == t.columns
	if t.picked != nil || t.separator != ',' && t.separator != ' ' || t.separator == ',' && named || t.spec.thousands == noMark {
		return nil
	}
	element := t.element()
	if t.separator == ',' && t.columns == 2 && !n.otherPairs && t.spec.decimal == "" && n.zeroPadded.line == 0 && element != nil && isFloat(element) {
		return t.errorAt(n.pair.line, "%q is ambiguous: it may be two values, or one with a decimal comma", n.pair.text).WithHelp(chooseDecimal)
	}
	width := 1
	if t.separator == ',' && len(t.header) < t.columns {
		width = max(len(t.header), 1)
	}
	extra := t.columns - width
	mayJoin := extra > 0 && extra <= n.fewestJoints && extra <= mostJoints*width && (element == nil && t.typ == nil || element != nil && element.Scalars != t.columns)
	isList := t.rows == 1 && t.header == nil || t.spec.decimal == "." && t.separator == ','
	doubt := n.zeroPadded
	if doubt.line == 0 && mayJoin && (n.fractions || !isList) {
		doubt = n.joint
	}
	if doubt.line == 0 {
		return nil
	}
	name := map[byte]string{',': "comma", ' ': "space"}[t.separator]
	return t.errorAt(doubt.line, "%q is ambiguous: it may be two values, or one with a %s between thousands", doubt.text, name).
		WithHelp("add ,thousands=none for two values, or ,thousands=%s for one", name)
}
