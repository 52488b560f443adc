package race

// Engines interleave the invocations of a workgroup differently between two barriers.
// That can change what an atomic acquires, and so whether there is a race. A detector
// can watch for the chance of it, and then its verdict stands for any engine's run.

// contention is how an atomic object has been used since the last barrier.
type contention struct {
	invocation                uint32
	several, written, ordered bool
}

// WatchSchedule makes DependsOnSchedule work.
func (d *Detector) WatchSchedule() { d.contended = make(map[object]contention) }

// DependsOnSchedule reports whether invocations of one workgroup have met at an
// atomic object that passes on releases, with no barrier to say who is first.
func (d *Detector) DependsOnSchedule() bool { return d.scheduled }

// noteAtomic follows one, on an object that has held releases before or after it if ordered is set.
func (d *Detector) noteAtomic(at object, invocation uint32, writes, ordered bool) {
	c, used := d.contended[at]
	c = contention{invocation, c.several || used && c.invocation != invocation, c.written || writes, c.ordered || ordered}
	d.contended[at], d.scheduled = c, d.scheduled || c.several && c.written && c.ordered
}

func (at object) hasSequence() bool {
	slot := at.slot()
	return slot != nil && *slot != nil
}
