package amber

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// failure is an expectation that does not hold.
type failure struct{ err *diag.Error }

func (f failure) Error() string { return f.err.Error() }

func (r *runner) failf(at token, format string, args ...any) failure {
	return failure{r.errorf(diag.Invalid, at, format, args...)}
}

// withNeighbours adds a table of the values around the wrong one of count.
func (f failure) withNeighbours(wrong, count int, cell func(i int) (index int, expected, actual string)) failure {
	const reach = 3
	rows := [...]string{"index   ", "expected", "actual  "}
	for i := max(wrong-reach, 0); i < min(wrong+reach+1, count); i++ {
		index, expected, actual := cell(i)
		cells := [...]string{strconv.Itoa(index), expected, actual}
		width := max(len(cells[0]), len(expected), len(actual))
		for row, text := range cells {
			if i == wrong {
				rows[row] += fmt.Sprintf(" [%*s]", width, text)
			} else {
				rows[row] += fmt.Sprintf("  %*s ", width, text)
			}
		}
	}
	for _, row := range rows {
		d := &f.err.Diagnostics[0]
		d.Related = append(d.Related, diag.Note{Message: strings.TrimRight(row, " ")})
	}
	return f
}

// tolerance is how far a value may be from the one expected.
type tolerance struct {
	amount  float64
	percent bool
}

// The tolerances that Amber has when a script gives none.
var (
	valueTolerance = tolerance{1e-6, true}
	texelTolerance = tolerance{0.002, false}
)

func (t tolerance) allows(actual, expected float64) bool {
	if actual == expected || math.IsNaN(actual) && math.IsNaN(expected) {
		return true
	}
	if t.percent {
		t.amount *= math.Abs(expected) / 100
	}
	return !math.IsInf(expected, 0) && math.Abs(actual-expected) <= t.amount
}

func (t tolerance) String() string {
	if t.percent {
		return fmt.Sprintf("%v%%", t.amount)
	}
	return fmt.Sprint(t.amount)
}

// tolerances holds one tolerance for all components, or one for each.
type tolerances []tolerance

func (all tolerances) of(component int, otherwise tolerance) tolerance {
	switch {
	case len(all) == 1:
		return all[0]
	case component < len(all):
		return all[component]
	}
	return otherwise
}

// relation is what must hold between an actual value and an expected one.
type relation uint8

const (
	equal relation = iota
	notEqual
	less
	lessOrEqual
	greater
	greaterOrEqual
	near
)

// probeValues compares a run of values with those in the script.
type probeValues struct {
	at         token
	buffer     *buffer
	element    *element
	offset     int
	aligned    bool // offset must be that of an element
	relation   relation
	tolerances tolerances
	values     literals // by encodeExpected
}

// asExpected returns the type of the values that a scalar is compared with. Amber compares halves as floats.
func (s scalar) asExpected() scalar {
	if s.kind == floating {
		s.size = max(s.size, 4)
	}
	return s
}

func encodeExpected(s scalar, n number) uint64 { return s.asExpected().encode(n) }

func (p *probeValues) run(r *runner) error {
	data, name := r.memory[p.buffer.index], p.buffer.name.text
	if p.aligned && p.offset%p.element.size != 0 {
		return r.failf(p.at, "IDX counts bytes, and %d is not a multiple of the %d in each %s", p.offset, p.element.size, p.element.name)
	}
	wrong, count := 0, 0
	for i, value := range p.values.bits {
		s := p.element.locate(i)
		if end := p.offset + s.offset + s.size; end > len(data) {
			return r.failf(p.values.token(i), "this value would end at byte %d, and %s has only %d", end, name, len(data))
		}
		if !p.holds(s, s.load(data[p.offset:]), value) {
			if count++; count == 1 {
				wrong = i
			}
		}
	}
	if count == 0 {
		return nil
	}
	first := p.offset / p.element.size * len(p.element.scalars)
	cell := func(i int) (int, string, string) {
		s := p.element.locate(i)
		return first + i, p.values.token(i).text, s.format(s.load(data[p.offset:]))
	}
	index, expected, actual := cell(wrong)
	s, total := p.element.locate(wrong), len(p.values.bits)
	return r.failf(p.values.token(wrong), "%s at index %d (byte %d) is %s, expected %s; %d of %d values are wrong",
		name, index, p.offset+s.offset, actual, p.describe(s, expected), count, total).withNeighbours(wrong, total, cell)
}

func (p *probeValues) describe(s scalar, expected string) string {
	if p.relation == near {
		return fmt.Sprintf("%s within %v", expected, p.tolerances.of(s.component, valueTolerance))
	}
	return [...]string{"", "anything but ", "less than ", "at most ", "more than ", "at least "}[p.relation] + expected
}

func (p *probeValues) holds(s scalar, bits, value uint64) bool {
	actual, expected := s.float(bits), s.asExpected().float(value)
	if s.kind == floating && s.size == 2 && expected == 0 && math.Abs(actual) < smallestNormalHalf {
		actual = 0 // as Amber reads denormal halves
	}
	var order int
	switch {
	case p.relation == near:
		return p.tolerances.of(s.component, valueTolerance).allows(actual, expected)
	case s.kind == signed:
		order = cmp.Compare(s.signExtend(bits), s.signExtend(value))
	case s.kind == unsigned:
		order = cmp.Compare(bits, value)
	case p.relation == equal || p.relation == notEqual:
		return valueTolerance.allows(actual, expected) == (p.relation == equal)
	case math.IsNaN(actual) || math.IsNaN(expected):
		return false
	default:
		order = cmp.Compare(actual, expected)
	}
	return [...]bool{order == 0, order != 0, order < 0, order <= 0, order > 0, order >= 0}[p.relation]
}

// probeTexels compares a rectangle of an image with one colour.
type probeTexels struct {
	at                  token
	buffer              *buffer
	x, y, width, height int
	colour              []float64 // with or without alpha
	tolerances          tolerances
}

func (p probeTexels) run(r *runner) error {
	b := p.buffer
	l, err := r.imageLayout(p.at, b)
	if err != nil {
		return err
	}
	if p.x+p.width > int(l.Width) || p.y+p.height > int(l.Height) {
		return r.failf(p.at, "the rectangle is not inside the %dx%d texels of %s", l.Width, l.Height, b.name.text)
	}
	channels := min(len(p.colour), l.Format.Channels())
	count, first := 0, ""
	var good []byte // the last texel that held
	for y := p.y; y < p.y+p.height; y++ {
		for x := p.x; x < p.x+p.width; x++ {
			texel := r.memory[b.index][(y*int(l.Width)+x)*int(l.Samples)*b.element.size:][:l.Format.Size()]
			if bytes.Equal(texel, good) {
				continue
			}
			actual := l.Format.Unpack(texel)
			if p.holds(actual[:channels]) {
				good = texel
				continue
			}
			if count++; count == 1 {
				first = fmt.Sprintf("at (%d, %d) is %s, expected %s", x, y, formatColour(actual[:channels]), formatColour(p.colour[:channels]))
			}
		}
	}
	if count == 0 {
		return nil
	}
	return r.failf(p.at, "%s %s; %d of %d texels are wrong", b.name.text, first, count, p.width*p.height)
}

func (p probeTexels) holds(actual []float64) bool {
	for c, value := range actual {
		if !p.tolerances.of(c, texelTolerance).allows(value, p.colour[c]) {
			return false
		}
	}
	return true
}

// formatColour uses the script's scale, from 0 to 255.
func formatColour(channels []float64) string {
	words := make([]string, len(channels))
	for i, c := range channels {
		words[i] = strconv.FormatFloat(c*math.MaxUint8, 'g', 5, 64)
	}
	return strings.Join(words, " ")
}
