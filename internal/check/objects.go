package check

// objects holds an entry for each of some atomic objects of the buffers.
type objects map[*memory]*tree

// find returns the entry of an object, or nil.
func (o objects) find(at location) entry {
	t := o[at.memory]
	if t == nil {
		return nil
	}
	l := t.leaf(at.address)
	return l.find(at.address)
}

// insert returns the entry of an object, and how many more bytes o takes.
func (o objects) insert(at location, entryBytes int) (e entry, cost int64) {
	t := o[at.memory]
	if t == nil {
		t = new(tree)
		t.init(at.memory.size, entryBytes)
		o[at.memory] = t
	}
	return t.insert(at.address)
}
