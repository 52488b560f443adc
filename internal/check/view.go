package check

import (
	"cmp"
	"iter"
	"slices"
	"unsafe"
)

// view is what an invocation knows of the accesses to one storage class.
type view struct {
	happened *clock
	domains  *domains
}

func (v *view) join(other *view) {
	v.happened, v.domains = v.happened.join(other.happened), v.domains.join(other.domains)
}

// The methods below are for views that other workgroups acquire, to which nothing is visible yet.

// each returns v with f applied to its clocks.
func (v view) each(f func(*clock) *clock) view {
	result := view{happened: f(v.happened)}
	if v.domains != nil {
		result.domains = new(domains)
		for own, row := range &v.domains.available {
			for to, c := range row {
				result.domains.available[own][to] = f(c)
			}
		}
	}
	return result
}

var noDomains domains

// pairs yields each clock of v with its counterpart in other.
func (v view) pairs(other view) iter.Seq2[*clock, *clock] {
	return func(yield func(*clock, *clock) bool) {
		if !yield(v.happened, other.happened) || v.domains == nil && other.domains == nil {
			return
		}
		theirs := &cmp.Or(other.domains, &noDomains).available
		for own, row := range &cmp.Or(v.domains, &noDomains).available {
			for to, c := range row {
				if !yield(c, theirs[own][to]) {
					return
				}
			}
		}
	}
}

// agrees reports whether v and other know the same of the workgroups before end.
func (v view) agrees(other view, end uint32) bool {
	for mine, theirs := range v.pairs(other) {
		if !mine.agrees(theirs, end) {
			return false
		}
	}
	return true
}

// knowsAlike reports whether v knows of one workgroup just what other knows of another.
func (v view) knowsAlike(group uint32, other view, another uint32) bool {
	for mine, theirs := range v.pairs(other) {
		if !slices.Equal(mine.stepsOf(group), theirs.stepsOf(another)) {
			return false
		}
	}
	return true
}

// growthFrom estimates how many more bytes v keeps alive than old did. Of each
// clock that is at most the path to one workgroup, since the rest was acquired.
func (v view) growthFrom(old view) (bytes int64) {
	if v.domains != nil && old.domains == nil {
		bytes = int64(unsafe.Sizeof(domains{}))
	}
	for now, before := range v.pairs(old) {
		bytes += min(now.size()-before.size(), now.pathSize())
	}
	return bytes
}
