package check

import "unsafe"

const (
	pageShift = 12
	pageSize  = 1 << pageShift

	// sparseness is how many times more than is touched a page may cover, and still be worth making.
	sparseness = 8
	// firstEntries is how many get room at once, if the budget allows.
	firstEntries = 16
)

// page is the shadow of pageSize bytes. Its parts are made when first needed.
type page struct {
	original []byte   // of a buffer that has been written
	touched  []uint64 // a bit for each byte, where there are no cells to tell

	blocks, cells []cell       // of the screen
	packed        []packedCell // in place of those

	blockHeads, heads []uint32 // of a history
}

const pageHeader = int64(unsafe.Sizeof(page{}))

// pageBytes returns how many bytes the page that holds address covers.
func (m *memory) pageBytes(address uint64) uint64 { return min(pageSize, m.size-address&^(pageSize-1)) }

// pagedTree is a tree whose entries give way to pages where those are smaller, or
// are faster and the budget allows.
type pagedTree struct {
	tree
	locationBytes uint64 // how much of the buffer an entry stands for
	pageCost      int64  // the most that a page takes
	gather        func(leaf) *page
}

// cursor finds the shadow of the addresses of one batch.
type cursor struct {
	memory *memory
	pages  []*page    // of workgroup memory
	tree   *pagedTree // of a buffer
	budget *budget
	gap    uint32 // between the batch's first two addresses, a guess at how full it leaves a page
	dense  bool   // whether that is full enough

	leaf    leaf  // locked
	page    *page // nil if the leaf has entries
	number  uint64
	touched int64 // bytes, for the first time
}

func (m *monitor) newCursor(mem *memory, t *pagedTree, b *batch) cursor {
	var gap uint32
	if a := b.addresses; len(a) > 1 {
		gap = max(a[0], a[1]) - min(a[0], a[1])
	}
	return cursor{memory: mem, pages: m.shadows[mem.id].pages, tree: t, budget: &m.budget, gap: gap, dense: gap <= sparseness*b.bytes()}
}

// close unlocks c, and credits the budget with what it has touched. That is done
// seldom, since all threads share it.
func (m *monitor) close(c *cursor) {
	if c.leaf.node == nil {
		return
	}
	c.leaf.Unlock()
	if c.memory.releases {
		m.budget.releasable += c.touched
	}
	if m.touched += c.touched; m.touched >= pageSize {
		m.budget.touched.Add(m.touched)
		m.touched = 0
		m.fitScreen()
	}
}

// at reports whether c has the page that holds address.
func (c *cursor) at(address uint64) bool { return c.page != nil && c.number == address>>pageShift }

// turnTo finds the page that holds address, or else a leaf with room for its entry.
func (c *cursor) turnTo(address uint64) {
	c.number = address >> pageShift
	if c.memory.local {
		if c.pages[c.number] == nil {
			c.pages[c.number] = new(page)
		}
		c.page = c.pages[c.number]
		return
	}
	for {
		// A leaf may branch while this waits for its lock.
		for l := &c.leaf; l.node == nil || !l.covers(address) || l.children.Load() != nil; l.Lock() {
			if l.node != nil {
				l.Unlock()
			}
			*l = c.tree.leaf(address)
		}
		if c.page = c.leaf.page; c.page != nil || !c.leaf.full() {
			return
		}
		c.budget.spent.Add(c.makeRoom())
	}
}

// makeRoom takes a full leaf a step towards a page or another entry, and returns the cost.
func (c *cursor) makeRoom() int64 {
	l, t := &c.leaf, c.tree
	if l.shift > pageShift {
		// Smaller leaves can have pages, and threads seldom wait for their locks.
		if c.budget.affords(branchBytes) {
			return l.branch()
		}
	} else {
		cost := t.pageCost - int64(cap(l.loose))
		filling := c.dense || uint64(l.count())*t.locationBytes >= pageSize/sparseness
		if cost <= 0 || (filling || c.budget.negligible()) && c.budget.affords(cost) {
			l.page, l.loose = t.gather(*l), nil
			return cost
		}
	}
	entries := firstEntries
	if !c.dense {
		entries = max(entries, int(pageSize/c.gap))
	}
	if spare := max(len(l.loose), (entries-1)*l.stride); c.budget.affords(int64(spare)) {
		return l.expand(spare)
	}
	return l.expand(0)
}
