package data

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"

	"github.com/lockstep/lockstep"
)

// writeTable writes a row for each element of an array, or each row of an image.
func (v *Value) writeTable(w io.Writer, separator rune) error {
	t, shape := v.form.tree(), v.axes()
	columns := 1
	if len(shape) > 1 {
		columns = cmp.Or(product(shape[1:]), 1)
	}
	out := bufio.NewWriter(w)
	record := recordOf(t)
	hasHeader := len(record.names) == columns && columns > 1 && !record.isVector
	if hasHeader {
		header := csv.NewWriter(out)
		header.Comma = separator
		header.WriteAll([][]string{record.names}) // out keeps any error
	}
	var text []byte
	for i := range t.Scalars {
		s := v.at(i)
		text = s.appendTo(text[:0])
		// Whole numbers get a fraction where two could read as one: 1,5 or 1,500.
		if isDigits(unsigned(string(text))) && (s.typ.Kind == lockstep.KindFloat || i == 0 && !hasHeader && separator != '\t' && v.startsAsThousands(columns)) {
			text = append(text, ".0"...)
		}
		if text = append(text, byte(separator)); i%columns == columns-1 {
			text[len(text)-1] = '\n'
		}
		out.Write(text)
	}
	return out.Flush()
}

// startsAsThousands reports whether the first row would look like one number, such as 1,234,567.
func (v *Value) startsAsThousands(columns int) bool {
	if columns < 2 || columns > 1+mostJoints || !isLeadingGroup(v.at(0).String()) {
		return false
	}
	for i := 1; i < columns; i++ {
		if !isLastGroup(v.at(i).String()) {
			return false
		}
	}
	return true
}

// MarshalJSON nests the value as its type is.
func (v *Value) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	err := v.writeJSON(&text)
	return text.Bytes(), err
}

func (v *Value) writeJSON(w io.Writer) error {
	out := &jsonWriter{Writer: bufio.NewWriter(w), value: v, root: v.form.tree(), keys: map[*lockstep.Type][][]byte{}}
	out.write(out.root)
	out.WriteByte('\n')
	return out.Flush()
}

type jsonWriter struct {
	*bufio.Writer
	value *Value
	root  *lockstep.Type
	next  int
	keys  map[*lockstep.Type][][]byte // quoted
}

func (w *jsonWriter) write(t *lockstep.Type) {
	switch {
	case t.IsScalar():
		s := w.value.at(w.next)
		w.next++
		if x := s.float(); t.Kind == lockstep.KindAddress || math.IsNaN(x) || math.IsInf(x, 0) {
			w.WriteString(`"` + s.String() + `"`)
		} else {
			w.Write(s.appendTo(w.AvailableBuffer()))
		}
	case t.IsWrapper():
		w.write(t.Fields[0].Type)
	case t.Scalars == 0 && t != w.root:
		w.WriteString("[]")
	case t.Kind == lockstep.KindStruct:
		w.list("{}", len(t.Fields), func(i int) {
			w.Write(w.quotedKeys(t)[i])
			w.WriteString(": ")
			w.write(t.Fields[i].Type)
		})
	default:
		w.list("[]", t.Len, func(int) { w.write(t.Elem) })
	}
}

func (w *jsonWriter) list(brackets string, n int, item func(int)) {
	w.WriteByte(brackets[0])
	for i := range n {
		if i > 0 {
			w.WriteString(", ")
		}
		item(i)
	}
	w.WriteByte(brackets[1])
}

func (w *jsonWriter) quotedKeys(t *lockstep.Type) [][]byte {
	if w.keys[t] == nil {
		for _, key := range fieldKeys(t) {
			quoted, _ := json.Marshal(key) // a string always can be
			w.keys[t] = append(w.keys[t], quoted)
		}
	}
	return w.keys[t]
}
