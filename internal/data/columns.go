package data

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// record is the struct or vector that each row of a table fills. It matches the
// headings of a CSV file, or the fields of a structured NumPy one, to its scalars.
type record struct {
	names    []string
	isVector bool
	// spellings maps a heading to a scalar, or to -1 if it fits several.
	spellings map[string]int
}

// recordOf returns the record of a struct, or of an array of structs or
// vectors. For any other type it has no names.
func recordOf(t *lockstep.Type) *record {
	r := &record{spellings: map[string]int{}}
	if t == nil {
		return r
	}
	if t = unwrapped(t); t.Kind == lockstep.KindArray {
		t = t.Elem
	}
	kind := unwrapped(t).Kind
	if array, _ := t.RuntimeArray(); array != nil || kind != lockstep.KindStruct && kind != lockstep.KindVector || t.Scalars > limits.DataFields {
		return r
	}
	r.names, r.isVector = make([]string, t.Scalars), kind == lockstep.KindVector
	for i := range r.names {
		name := strings.TrimPrefix(pathIn(t, i), ".")
		// A name that could pass for a number or a spreadsheet's formula is made plain text.
		if first, _ := utf8.DecodeRuneInString(name); !unicode.IsLetter(first) && first != '_' || isCellOfData(name) {
			name = "_" + name
		}
		r.names[i] = name
	}
	// Each spelling overrides the ones before it.
	for _, spell := range []func(string) string{lastPart, numbered, loosely, strings.Clone} {
		spellings := map[string]int{}
		for i, name := range r.names {
			if _, taken := spellings[spell(name)]; taken {
				i = -1
			}
			spellings[spell(name)], r.spellings[spell(name)] = i, i
		}
	}
	return r
}

// loosely spells "Position_X (m)" as "position.x".
func loosely(name string) string {
	name, _, _ = strings.Cut(name, "(")
	name, _, _ = strings.Cut(name, " [")
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }), ".")
}

func lastPart(name string) string { return loosely(name[strings.LastIndexByte(name, '.')+1:]) }

// numbered spells a vector's component as an array's element.
func numbered(name string) string {
	if i := slices.Index(components, name[max(len(name)-2, 0):]); i >= 0 {
		name = fmt.Sprint(name[:len(name)-1], i)
	}
	return loosely(name)
}

// scalarOf returns the scalar that a heading names, or -1.
func (r *record) scalarOf(heading string) int {
	for _, spelling := range []string{heading, loosely(heading)} {
		if i, known := r.spellings[spelling]; known && spelling != "" {
			return i
		}
	}
	return -1
}

func (r *record) matches(headings []string) (n int) {
	for _, heading := range headings {
		if r.scalarOf(heading) >= 0 {
			n++
		}
	}
	return n
}

// pick returns the column of each scalar, and the headings of the other
// columns. It returns nil if the columns are to be taken in order: when the
// headings name no field, or name them all in order more than once. Headings
// that name only some of a struct's fields are an error.
func (r *record) pick(headings []string) (columns []int, unused []string, err error) {
	inOrder := len(r.names) > 0 && len(headings) > len(r.names) && len(headings)%len(r.names) == 0
	for column, heading := range headings {
		inOrder = inOrder && r.scalarOf(heading) == column%len(r.names)
	}
	if n := r.matches(headings); n == 0 || inOrder || r.isVector && (n != len(r.names) || n != len(headings)) {
		return nil, nil, nil
	}
	columns = slices.Repeat([]int{-1}, len(r.names))
	for column, heading := range headings {
		switch i := r.scalarOf(heading); {
		case i < 0:
			unused = append(unused, heading)
		case columns[i] >= 0:
			return nil, nil, fmt.Errorf("both %.40q and %.40q name the field %s", headings[columns[i]], heading, r.names[i])
		default:
			columns[i] = column
		}
	}
	var missing []string
	for i, name := range r.names {
		if columns[i] < 0 {
			missing = append(missing, name)
		}
	}
	switch {
	case missing == nil:
		return columns, unused, nil
	case unused == nil:
		return nil, nil, fmt.Errorf("the file has no column for %s", quoteSome(missing))
	}
	return nil, nil, fmt.Errorf("the file has no column for %s, and the shader has no field for %s", quoteSome(missing), quoteSome(unused))
}

// quoteSome lists the first few names.
func quoteSome(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

func (b *binder) warnOfUnused(headings []string) {
	if len(headings) > 0 {
		b.warnf("%s has no field for these columns, which are passed over: %s", b.value.Name, quoteSome(headings))
	}
}
