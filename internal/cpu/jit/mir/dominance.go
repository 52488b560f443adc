package mir

// dominance tracks which of the code built so far is sure to have run, so that
// its values can be reused. Code is cut into stretches at every jump and label.
// Those that dominate the present point are open, and form one path in a tree.
//
// Placing a label closes the stretches that some jump to it has bypassed.
// Backward jumps change nothing, since a loop is entered only at its head.
type dominance struct {
	stretches paged[stretch]
	current   int32
	// sources holds, for each label, a stretch that dominates all jumps to it so far, or zero.
	sources []int32
}

type stretch struct {
	parent int32
	open   bool
}

func newDominance() dominance {
	d := dominance{sources: []int32{0}}
	d.stretches.add(stretch{})
	d.fork()
	return d
}

func (d *dominance) isOpen(s int32) bool { return d.stretches.at(s).open }

// fork starts a stretch after the current one.
func (d *dominance) fork() { d.current = d.stretches.add(stretch{d.current, true}) }

// common returns the last stretch that dominates both s and the present point.
func (d *dominance) common(s int32) int32 {
	for !d.isOpen(s) {
		s = d.stretches.at(s).parent
	}
	return s
}

func (d *dominance) jump(l Label) {
	if d.sources[l] == 0 {
		d.sources[l] = d.current
	}
	d.sources[l] = d.common(d.sources[l])
	d.fork()
}

func (d *dominance) place(l Label) {
	if d.sources[l] != 0 {
		d.retreat(d.sources[l])
	}
}

// retreat forgets what ran after the stretch s.
func (d *dominance) retreat(s int32) {
	for s = d.common(s); d.current != s; d.current = d.stretches.at(d.current).parent {
		d.stretches.at(d.current).open = false
	}
	d.fork()
}

// resume goes back to the end of the stretch s, after code that was out of line.
func (d *dominance) resume(s int32) {
	shared := d.common(s)
	d.retreat(shared)
	d.stretches.at(d.current).open = false
	for d.current = s; s != shared; s = d.stretches.at(s).parent {
		d.stretches.at(s).open = true
	}
}
