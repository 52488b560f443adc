package data

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Expectation is what a value should hold after a dispatch.
type Expectation struct {
	actual, expected *Value
}

// Expect reads an ID=DATA argument, now, so that no long run ends in a complaint
// about a file. An array of descriptors gives an expectation for each. The data
// need not repeat the value's size or format. Warnings are added to the set's.
func (s *Set) Expect(argument string) ([]*Expectation, error) {
	id, text, ok := strings.Cut(argument, "=")
	if !ok {
		return nil, usagef("--expect takes ID=DATA, not %q", argument)
	}
	values, err := s.Find(id)
	if t, unknown := s.resolve(id); err != nil && unknown == nil && t.path != "" {
		// The ID goes on to a field.
		values, err = s.Find(strings.TrimSuffix(id, t.path))
		text = strings.TrimPrefix(t.path, ".") + "=" + text
	}
	if err != nil {
		return nil, err
	}
	var all []*Expectation
	for _, actual := range values {
		expected, err := s.expected(actual, text)
		if err != nil {
			return nil, errIn("--expect", err)
		}
		if got, want := actual.form.tree(), expected.form.tree(); got.Scalars != want.Scalars {
			return nil, usagef("--expect: %s has %s, and the data has %d", actual.Name, plural(got.Scalars, "value"), want.Scalars)
		}
		all = append(all, &Expectation{actual, expected})
	}
	return all, nil
}

func (s *Set) expected(actual *Value, text string) (*Value, error) {
	sp, err := parseSpec(text)
	if err != nil {
		return nil, err
	} else if sp.alias != "" {
		return s.expectedLike(actual, sp.alias)
	}
	v := &Value{Name: actual.Name, resource: actual.resource, index: actual.index, from: actual.from, offset: actual.offset}
	p, isImage := actual.form.(*picture)
	if isImage {
		p.describeIn(sp)
	}
	if err := (&binder{set: s, value: v, spec: sp, actual: actual}).make(); err != nil {
		return nil, err
	}
	if q, _ := v.form.(*picture); isImage && q.Layout != p.Layout {
		return nil, usagef("%s is %s, and the data is %s", actual.Name, p, q)
	}
	return v, nil
}

// expectedLike views another value's bytes, as they will be after the dispatch, in the form of actual.
func (s *Set) expectedLike(actual *Value, id string) (*Value, error) {
	found, err := s.Find(id)
	if err != nil {
		return nil, err
	}
	if other := found[0]; len(found) > 1 || len(other.Bytes) != len(actual.Bytes) {
		return nil, usagef("%s and %s differ in size", actual.Name, id)
	}
	return &Value{Name: actual.Name, Bytes: found[0].Bytes, form: actual.form}, nil
}

// describeIn fills in the options that a spec leaves out.
func (p *picture) describeIn(sp *spec) {
	if extent := p.Extent(0); sp.size == nil {
		for _, n := range extent[:axes(p.declared)] {
			sp.size = append(sp.size, int(n))
		}
	}
	sp.format, sp.levels, sp.samples = cmp.Or(sp.format, p.Format), cmp.Or(sp.levels, int(p.Levels)), cmp.Or(sp.samples, int(p.Samples))
	sp.layers = cmp.Or(sp.layers, int(p.Layers)/facesOf(p.declared))
}

// Check compares the value as it is now. In each difference, A is what was expected.
func (e *Expectation) Check(tolerance Tolerance) *Comparison {
	c := &Comparison{Name: e.actual.Name, Values: e.actual.form.tree().Scalars, a: e.expected, b: e.actual, tolerance: tolerance}
	unnamed := 0
	for _, gap := range e.expected.unnamed {
		for i := gap[0]; i < gap[1]; i++ {
			e.expected.form.set(e.expected.Bytes, i, e.actual.at(i))
		}
		unnamed += gap[1] - gap[0]
	}
	if !bytes.Equal(c.a.Bytes, c.b.Bytes) {
		c.scan()
	}
	c.Values -= unnamed
	return c
}

// Finding describes a check that found differences: the first, the next few and the worst.
func (c *Comparison) Finding(at diag.Position) diag.Diagnostic {
	describe := func(d Difference) string { return fmt.Sprintf("%s is %s, expected %s", d.Element, d.B, d.A) }
	message := fmt.Sprintf("%s; %d of %s wrong", describe(c.First[0]), c.Count, plural(c.Values, "value"))
	finding := diag.Diagnostic{ID: string(diag.Expectation), Note: diag.Note{Position: at, Message: message}}
	for _, d := range c.First[1:] {
		finding.Related = append(finding.Related, diag.Note{Message: describe(d)})
	}
	if c.Count > len(c.First) {
		finding.Related = append(finding.Related, diag.Note{Message: "at worst, " + describe(*c.Worst)})
	}
	if c.Worst.IsFloat && c.tolerance == (Tolerance{}) {
		finding.Help = "floats must be equal unless --atol or --rtol is given"
	}
	return finding
}
