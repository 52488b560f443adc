package data

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"

	"github.com/lockstep/lockstep"
)

// firstDifferences is how many a Comparison keeps.
const firstDifferences = 8

// Tolerance says which scalars count as equal. Integers must be the same, and
// any NaN equals any other. Floats need meet only one of the two bounds.
type Tolerance struct {
	// ULP is how many representable values two floats may lie apart. For
	// normalised and small float texels it counts the format's steps.
	ULP uint64
	// Absolute and Relative let a float differ from a finite reference x by
	// Absolute + Relative*|x|, as in NumPy's isclose.
	Absolute, Relative float64
	// AnyOrder lets a float differ as a sum does when its terms, which are about
	// TermSize large, are added in another order.
	AnyOrder bool
	TermSize float64
	// SignedZeros puts -0 one step from 0, as between engines that promise the same bits.
	SignedZeros bool
}

// isClose reports whether x, a float of some type, is within the bounds around a reference.
func (t *Tolerance) isClose(float *lockstep.Type, reference, x float64) bool {
	absolute, relative := t.Absolute, t.Relative
	if t.AnyOrder {
		// Half the digits must agree, or else the sum has cancelled, and is off by the rounding of its terms.
		epsilon := scalar{float, nearest(float, 1).bits + 1}.float() - 1
		relative = max(relative, math.Sqrt(epsilon))
		absolute = max(absolute, min(256*epsilon, math.Sqrt(epsilon))*t.TermSize)
	}
	if absolute == 0 && relative == 0 || math.IsInf(reference, 0) || math.IsInf(x, 0) {
		return false
	}
	// The conversion keeps the product from being fused on some CPUs only.
	return math.Abs(x-reference) <= absolute+float64(relative*math.Abs(reference))
}

// Difference is one scalar that differs.
type Difference struct {
	Element string `json:"element"`
	A       string `json:"a"`
	B       string `json:"b"`
	// Distance is in ULPs for floats, and the greatest there is from NaN to a number.
	Distance uint64 `json:"distance"`
	IsFloat  bool   `json:"float"`
}

// Comparison is how one value differs between two runs.
type Comparison struct {
	Name   string `json:"name"`
	Values int    `json:"values"`
	// Written is for the caller to set, from [Set.Usages].
	Written int          `json:"written,omitempty"`
	Count   int          `json:"differences"`
	Worst   *Difference  `json:"worst,omitempty"`
	First   []Difference `json:"first,omitempty"`

	a, b      *Value
	tolerance Tolerance
}

// Compare compares all that can be written in a set with the same in its clone.
// The first is the reference.
func Compare(a, b *Set, tolerance Tolerance) []*Comparison {
	var all []*Comparison
	for i, v := range a.values {
		if !v.Writable || a.isAlias(v) {
			continue
		}
		c := &Comparison{Name: v.Name, Values: v.form.tree().Scalars, a: v, b: b.values[i], tolerance: tolerance}
		if !bytes.Equal(c.a.Bytes, c.b.Bytes) {
			c.scan()
		}
		all = append(all, c)
	}
	return all
}

func (c *Comparison) scan() {
	worst, worstAt := uint64(0), 0
	for i := range c.Values {
		distance := c.excess(i)
		if distance == 0 {
			continue
		}
		if c.Count++; c.Count <= firstDifferences {
			c.First = append(c.First, c.difference(i))
		}
		if distance > worst {
			worst, worstAt = distance, i
		}
	}
	if c.Count > 0 {
		c.Worst = new(c.difference(worstAt))
	}
}

func (c *Comparison) difference(i int) Difference {
	a := c.a.at(i)
	return Difference{c.a.path(i), a.String(), c.b.at(i).String(), c.excess(i), a.typ.Kind == lockstep.KindFloat}
}

// excess returns the distance at scalar i, or zero if that is within the
// tolerance. Device addresses are each engine's own, so they never differ.
func (c *Comparison) excess(i int) uint64 {
	a, b := c.a.at(i), c.b.at(i)
	switch {
	case a.bits == b.bits || a.typ.Kind == lockstep.KindAddress:
		return 0
	case a.typ.Kind != lockstep.KindFloat:
		return gap(a.rank(), b.rank())
	}
	switch x, y := a.float(), b.float(); {
	case math.IsNaN(x) && math.IsNaN(y):
		return 0
	case math.IsNaN(x) || math.IsNaN(y):
		return math.MaxUint64
	case c.tolerance.isClose(a.typ, x, y):
		return 0
	}
	var distance uint64
	if p, ok := c.a.form.(*picture); ok {
		distance = p.steps(c.a.Bytes, c.b.Bytes, i, a, b)
	} else {
		distance = gap(a.rank(), b.rank())
	}
	if c.tolerance.SignedZeros {
		distance = max(distance, 1)
	}
	if distance <= c.tolerance.ULP {
		return 0
	}
	return distance
}

func gap(a, b uint64) uint64 { return max(a, b) - min(a, b) }

// rank numbers the values of a type in order. The two zeros of a float share a rank.
func (s scalar) rank() uint64 {
	switch sign := signBit(s.typ); {
	case s.typ.Kind == lockstep.KindInt:
		return s.bits ^ sign
	case s.typ.Kind != lockstep.KindFloat:
		return s.bits
	case s.bits&sign != 0:
		return sign - s.bits&^sign
	default:
		return sign + s.bits
	}
}

// IsPicture reports whether WritePNG can draw the comparison.
func (c *Comparison) IsPicture() bool {
	_, err := c.a.canvas(new(spec))
	return err == nil
}

// WritePNG draws the first run in dim grey, and over it the pixels that differ:
// from red for the least distance to yellow for the worst.
func (c *Comparison) WritePNG(w io.Writer) error {
	view, err := c.a.canvas(new(spec))
	if err != nil {
		return err
	}
	img := image.NewNRGBA(image.Rect(0, 0, view.width, view.height))
	distances := make([]uint64, view.channels)
	for n := range view.width * view.height {
		for channel := range distances {
			distances[channel] = c.excess(n*view.channels + channel)
		}
		pixel := color.NRGBA{A: 0xff}
		if distance := slices.Max(distances); distance > 0 {
			pixel.R, pixel.G = 0xff, uint8(0xff*math.Log1p(float64(distance))/math.Log1p(float64(c.Worst.Distance)))
		} else if x := view.at(n * view.channels).float(); x > 0 {
			grey := uint8(0x50 * min(x, 1))
			pixel.R, pixel.G, pixel.B = grey, grey, grey
		}
		img.SetNRGBA(n%view.width, n/view.width, pixel)
	}
	return png.Encode(w, img)
}
