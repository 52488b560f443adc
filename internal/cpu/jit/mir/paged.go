package mir

const pageSize = 256

// paged is a list whose elements never move. A slice that grows by append
// allocates and copies five times its final size.
type paged[T any] struct {
	pages []*[pageSize]T
	len   int32
}

func (p *paged[T]) at(i int32) *T { return &p.pages[uint32(i)/pageSize][uint32(i)%pageSize] }

// add appends x and returns its index.
func (p *paged[T]) add(x T) int32 {
	if p.len%pageSize == 0 {
		p.pages = append(p.pages, new([pageSize]T))
	}
	*p.at(p.len) = x
	p.len++
	return p.len - 1
}
