package check

import "unsafe"

// sequences holds what each atomic object of the buffers releases to all
// workgroups. That lasts as long as the dispatch, and no pass can do without it,
// so it is kept small: invocations that release alike share one sender.
type sequences struct {
	tables  map[position]*table // by section, so that growing copies little
	senders []sender            // the first is none
	free    []uint32
	latest  uint32
	budget  *budget
}

const sectionShift = 18

// sequence is a sender's view, and the accesses of one of its invocations up to a time.
type sequence struct{ sender, invocation, time uint32 }

type sender struct {
	outlook
	users int // sequences
}

// outlook is the part of a release that invocations may have in common.
type outlook struct {
	view    view
	flushed flushTimes // or atRelease
	group   uint32
}

// atRelease stands for the time of the sequence.
const atRelease = ^uint32(0)

// bytes estimates what o keeps alive: of its clock, the path to one workgroup.
func (o *outlook) bytes() int64 {
	bytes := unsafe.Sizeof(sender{}) * 2
	if c := o.view.happened; c != nil {
		bytes += uintptr(c.height+1) * (unsafe.Sizeof(*c) + unsafe.Sizeof(*c.children))
	}
	if o.view.domains != nil {
		bytes += unsafe.Sizeof(domains{}) * 2
	}
	return int64(bytes)
}

func newSequences(b *budget) sequences {
	return sequences{tables: make(map[position]*table), senders: make([]sender, 1), budget: b}
}

func (at location) key() (section position, key uint32) {
	p := at.memory.position(at.address)
	return p >> sectionShift, uint32(p%(1<<sectionShift)) + 1
}

func (s *sequences) find(at location) *sequence {
	section, key := at.key()
	if t := s.tables[section]; t != nil {
		if q := t.get(key); q != nil && q.sender != 0 {
			return q
		}
	}
	return nil
}

// get returns the release that an object passes on, and who made it.
func (s *sequences) get(at location) (r release, who invocations, ok bool) {
	q := s.find(at)
	if q == nil {
		return r, who, false
	}
	from := &s.senders[q.sender]
	r = release{time: q.time, flushed: from.flushed.replace(atRelease, q.time), view: from.view}
	return r, invocations{uint64(from.group), q.invocation, q.invocation + 1}, true
}

// set is the inverse of get.
func (s *sequences) set(at location, r *release, who invocations) {
	s.end(at)
	o := outlook{r.view, r.flushed, uint32(who.group)}
	if r.time != 0 {
		o.flushed = r.flushed.replace(r.time, atRelease)
	}
	if latest := &s.senders[s.latest]; latest.users == 0 || latest.outlook != o {
		if n := len(s.free); n > 0 {
			s.latest, s.free = s.free[n-1], s.free[:n-1]
		} else {
			s.latest, s.senders = uint32(len(s.senders)), append(s.senders, sender{})
		}
		s.senders[s.latest].outlook = o
		s.budget.sequences += o.bytes()
	}
	s.senders[s.latest].users++

	section, key := at.key()
	t := s.tables[section]
	if t == nil {
		t = new(table)
		s.tables[section] = t
	}
	s.budget.sequences += t.put(key, sequence{s.latest, who.first, r.time})
}

// end forgets what an object releases.
func (s *sequences) end(at location) {
	q := s.find(at)
	if q == nil {
		return
	}
	from := &s.senders[q.sender]
	if from.users--; from.users == 0 {
		s.budget.sequences -= from.bytes()
		*from, s.free = sender{}, append(s.free, q.sender)
	}
	q.sender = 0
}
