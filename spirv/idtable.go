package spirv

import "slices"

// idTable maps ids to values, with the zero value for those never set. Ids are
// nearly always dense, but nothing says so, and a table's memory must follow
// the size of the module and not the values in it.
type idTable[T comparable] struct {
	dense  []T
	sparse map[ID]T
}

// newIDTable returns a table for the ids of m. The header's bound is only a
// claim, so it can shrink the dense part but not grow it.
func newIDTable[T comparable](m *Module) idTable[T] {
	return idTable[T]{dense: make([]T, min(int64(m.Bound), 4*int64(len(m.Instructions))+1024))}
}

func (t *idTable[T]) get(id ID) T {
	if int64(id) < int64(len(t.dense)) {
		return t.dense[id]
	}
	return t.sparse[id]
}

func (t *idTable[T]) set(id ID, value T) {
	if int64(id) < int64(len(t.dense)) {
		t.dense[id] = value
		return
	}
	if t.sparse == nil {
		t.sparse = map[ID]T{}
	}
	t.sparse[id] = value
}

// extend keeps an unused id in the dense part, if it directly follows that.
func (t *idTable[T]) extend(id ID) {
	if int64(id) == int64(len(t.dense)) {
		if len(t.dense) == cap(t.dense) { // append would grow a long slice by only a quarter
			t.dense = slices.Grow(t.dense, len(t.dense))
		}
		var zero T
		t.dense = append(t.dense, zero)
	}
}
