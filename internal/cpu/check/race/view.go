package race

import "iter"

// view is what an invocation knows of the accesses to one storage class.
type view struct {
	happened *clock
	domains  *domains // which know of no access that happened does not
}

func (v *view) join(other *view) {
	v.happened, v.domains = v.happened.join(other.happened), v.domains.join(other.domains)
}

// clocks yields those of v, of which most are nil.
func (v view) clocks() iter.Seq[*clock] {
	return func(yield func(*clock) bool) {
		if !yield(v.happened) || v.domains == nil {
			return
		}
		for narrower := range v.domains.available {
			for to, c := range &v.domains.available[narrower] {
				if !yield(c) {
					return
				}
				for own := range to + 1 {
					if !yield(v.domains.visible[narrower][own][to]) {
						return
					}
				}
			}
		}
	}
}
