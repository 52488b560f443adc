package data

import (
	"bytes"
	"math"
	"slices"

	"github.com/lockstep/lockstep"
)

// Usage tells how much of a value was written. A scalar that was given the value
// that it had already does not count.
type Usage struct {
	Name             string
	Changed, Scalars int
}

// Usages compares each writable value of a set with the same in its clones, on
// which shaders have run.
func (s *Set) Usages(runs ...*Set) (all []Usage) {
	for i, v := range s.values {
		if !v.Writable || s.isAlias(v) {
			continue
		}
		var changed [][]byte
		for _, run := range runs {
			after := run.values[i].Bytes
			isSame := func(other []byte) bool { return bytes.Equal(other, after) }
			if !isSame(v.Bytes) && !slices.ContainsFunc(changed, isSame) {
				changed = append(changed, after)
			}
		}
		u := Usage{Name: v.Name, Scalars: v.form.tree().Scalars}
		if changed != nil {
			u.Changed = v.countChanged(changed)
		}
		all = append(all, u)
	}
	return all
}

// countChanged returns how many scalars differ in any of some later states of the value's bytes.
func (v *Value) countChanged(states [][]byte) (count int) {
	f := v.form
	if p, ok := f.(*picture); ok && p.stored != nil {
		f = p.asCodes(p.stored)
	}
	for i := range f.tree().Scalars {
		before := f.get(v.Bytes, i)
		for _, after := range states {
			if f.get(after, i).bits != before.bits && before.typ.Kind != lockstep.KindAddress {
				count++
				break
			}
		}
	}
	return count
}

// TypicalMagnitude returns the median size of the floats in the value that has the
// most, other than zeros. A median is not swayed by a sentinel such as FLT_MAX.
func (s *Set) TypicalMagnitude() float64 {
	const samples = 1021 // a prime, so as to fall on every field of a struct
	typical, most := 0.0, 0
	for _, v := range s.values {
		if v.form == nil {
			continue
		}
		var sizes []float64
		scalars := v.form.tree().Scalars
		taken := min(scalars, samples)
		for i := range taken {
			if x := v.at(i * scalars / taken); x.typ.Kind == lockstep.KindFloat {
				if size := math.Abs(x.float()); size > 0 && !math.IsInf(size, 0) {
					sizes = append(sizes, size)
				}
			}
		}
		if floats := len(sizes) * scalars / max(taken, 1); floats > most {
			slices.Sort(sizes)
			typical, most = sizes[len(sizes)/2], floats
		}
	}
	return typical
}
