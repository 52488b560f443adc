package amber

import (
	"bytes"
	"math"
)

// metric is a way to compare two buffers.
type metric uint8

const (
	sameBytes metric = iota
	rootMeanSquare
	histogramDistance
)

// compareBuffers compares two whole buffers.
type compareBuffers struct {
	at               token
	metric           metric
	actual, expected *buffer
	tolerance        float64
}

func (c compareBuffers) run(r *runner) error {
	e := c.actual.element
	actual, expected := r.memory[c.actual.index], r.memory[c.expected.index]
	names := c.actual.name.text + " and " + c.expected.name.text
	switch {
	case !e.sameLayout(c.expected.element):
		return r.failf(c.at, "%s have different types: %s and %s", names, e.name, c.expected.element.name)
	case len(actual) != len(expected):
		return r.failf(c.at, "%s have different sizes: %d and %d items", names, len(actual)/e.size, len(expected)/e.size)
	case bytes.Equal(actual, expected):
		return nil
	case c.metric == sameBytes:
		return c.difference(r, actual, expected)
	case c.metric == histogramDistance && (len(e.scalars) != 4 || e.size != 4 || e.scalars[0].kind != unsigned):
		return r.failf(c.at, "histograms need four unsigned channels of 8 bits, not %s", e.name)
	}
	what, measure := "root mean square error", rootMeanSquareError
	if c.metric == histogramDistance {
		what, measure = "earth mover's distance", earthMoversDistance
	}
	if distance := measure(e, actual, expected); !(distance <= float64(float32(c.tolerance))) {
		return r.failf(c.at, "the %s between %s is %.6g, more than the tolerance of %v", what, names, distance, c.tolerance)
	}
	return nil
}

func (c compareBuffers) difference(r *runner, actual, expected []byte) failure {
	e := c.actual.element
	total := len(actual) / e.size * len(e.scalars)
	wrong, count := 0, 0
	for i := range total {
		if s := e.locate(i); s.load(actual) != s.load(expected) {
			if count++; count == 1 {
				wrong = i
			}
		}
	}
	if count == 0 {
		return r.failf(c.at, "%s and %s differ in the padding between their values", c.actual.name.text, c.expected.name.text)
	}
	cell := func(i int) (int, string, string) {
		s := e.locate(i)
		return i, s.format(s.load(expected)), s.format(s.load(actual))
	}
	_, want, got := cell(wrong)
	return r.failf(c.at, "%s at index %d (byte %d) is %s, and %s has %s; %d of %d values differ",
		c.actual.name.text, wrong, e.locate(wrong).offset, got, c.expected.name.text, want, count, total).withNeighbours(wrong, total, cell)
}

func rootMeanSquareError(e *element, a, b []byte) float64 {
	total := len(a) / e.size * len(e.scalars)
	sum := 0.0
	for i := range total {
		s := e.locate(i)
		if x, y := s.load(a), s.load(b); x != y {
			d := s.float(x) - s.float(y)
			sum += float64(d * d)
		}
	}
	return math.Sqrt(sum / float64(total))
}

// earthMoversDistance returns the cost, from 0 to 1, of turning the histogram
// of one image into that of the other, for the channel where that is greatest.
// In one dimension it is the sum of the running differences of the bins.
func earthMoversDistance(e *element, a, b []byte) float64 {
	const bins = 256
	worst := 0
	for channel := range e.size {
		var excess [bins]int
		for i := channel; i < len(a); i += e.size {
			excess[a[i]]++
			excess[b[i]]--
		}
		carried, cost := 0, 0
		for _, n := range excess {
			carried += n
			cost += max(carried, -carried)
		}
		worst = max(worst, cost)
	}
	return float64(worst) / float64(len(a)/e.size) / bins
}
