package check

// The clocks and sequences of a thread are its knowledge. They share their parts
// too freely to say what any one change keeps alive, so the thread holds a quota of
// the budget, counts all that it allocates against that, and takes a census when it
// is used up. The quota then leaves room in proportion, which pays for the next.

// tally is how many bytes a thread's knowledge may take, at most.
type tally int64

func (t *tally) add(bytes int64) { *t += tally(bytes) }

// census adds up the bytes of the clocks that it is shown, each node once.
type census struct {
	mark    uint8 // of the nodes that it has seen; new ones have zero
	domains map[*domains]bool
	bytes   int64
}

func (c *census) clock(node *clock) {
	if node == nil || node.mark == c.mark {
		return
	}
	node.mark = c.mark
	c.bytes += node.ownBytes()
	if node.children != nil {
		for _, child := range node.children {
			c.clock(child)
		}
	}
}

func (c *census) view(v view) {
	if c.domains[v.domains] {
		c.clock(v.happened)
		return
	}
	if v.domains != nil {
		c.domains[v.domains] = true
	}
	for node := range v.clocks() {
		c.clock(node)
	}
}

func (c *census) agents(agents []*agent) {
	for i, g := range agents {
		if i > 0 && g == agents[i-1] {
			continue
		}
		c.view(g.view)
		for _, r := range g.releases {
			c.view(r.view)
		}
		for _, m := range g.pending {
			c.view(m.view)
		}
	}
}

// fitKnowledge renews the thread's quota if that is used up.
func (m *monitor) fitKnowledge() {
	if int64(m.tally) <= m.quota+m.budget.slack {
		return
	}
	m.censuses++
	c := census{mark: 1 + uint8(m.censuses%255), domains: make(map[*domains]bool)}
	m.sequences.collect(&c, !m.mindful && m.budget.crowded(m.sequences.weight))
	for _, o := range m.orders {
		if o != nil {
			c.agents(o.agents)
		}
	}
	m.tally, m.quota = tally(c.bytes), m.budget.renew(m.quota, c.bytes)
	m.known, m.mostKnown = c.bytes, max(m.mostKnown, c.bytes)
	m.fitSpan()
}
