package debug

import "github.com/lockstep/lockstep/internal/ir"

// Groups is the workgroups from First up to End.
type Groups struct{ First, End uint64 }

// Watch is the accesses to an element, in the order that they happened.
type Watch struct {
	Element  string  `json:"element"`
	Accesses []Touch `json:"accesses"`
	// LeftOut accesses came before the last one.
	LeftOut uint64 `json:"left_out,omitempty"`
}

// Touch is an access by one invocation. An atomic both reads and writes.
type Touch struct {
	Place
	Invocation string  `json:"invocation"`
	Read       []Value `json:"read,omitempty"`
	Written    []Value `json:"written,omitempty"`
}

// Watch lists at most limit accesses to o: the first ones, and the last.
func (r *Replay) Watch(o Object, groups Groups, limit int) *Watch {
	w, s := &Watch{Element: o.Name, Accesses: []Touch{}}, r.spanOfObject(o)
	var kept []access
	for e := range r.events(groups.First, groups.End) {
		if !e.Op.IsAccess() {
			continue
		}
		r.eachTouching(e, s, func(lane uint32) {
			if len(kept) == limit {
				kept, w.LeftOut = kept[:limit-1], w.LeftOut+1
			}
			kept = append(kept, e.access(lane))
		})
	}
	for i := range kept {
		a := &kept[i]
		t := Touch{Place: r.placeOf(a.Site), Invocation: r.Name(a.who)}
		if a.Op != ir.OpStore {
			t.Read = r.values(a, a.bytesRead(), &s)
		}
		if a.Op != ir.OpLoad {
			t.Written = r.values(a, a.bytesWritten(), &s)
		}
		w.Accesses = append(w.Accesses, t)
	}
	return w
}
