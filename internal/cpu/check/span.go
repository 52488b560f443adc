package check

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// Windows divide records by address. They cannot divide the records of one word,
// or any knowledge. When those outgrow the budget, races are divided by their earlier
// access. A pass then remembers only the accesses of a span of invocations, and its
// clocks know only of those. Everybody else is compared with them, and relays what
// is known of them, but adds nothing. Each span is judged in as many windows as it needs.
//
// The size of a span is a guess from the one before. If that proves too large, the
// span is given up for a smaller one, down to a single time of a single invocation.

// interval is the numbers from first up to end.
type interval struct{ first, end uint64 }

func (v interval) len() uint64            { return v.end - v.first }
func (v interval) contains(n uint64) bool { return v.first <= n && n < v.end }

// scaled returns the interval from first on that is about so many times as long as v.
func (v interval) scaled(first uint64, times float64) interval {
	return interval{first, first + max(1, uint64(float64(v.len())*times))}
}

// span is the accesses that a pass remembers.
type span struct {
	invocations interval // numbered through the dispatch
	times       interval // of each order; always, unless there is one invocation
	latest      uint64   // the time at which its invocations have finished, or have been stopped
}

var always = interval{0, math.MaxUint32 + 1}

// part is what a span has of one workgroup.
type part struct {
	first, end uint32 // local indices
	times      interval
}

func (s *span) part(group, size uint64) part {
	local := func(n uint64) uint32 { return uint32(min(max(n, group*size)-group*size, size)) }
	return part{local(s.invocations.first), local(s.invocations.end), s.times}
}

// has reports whether the accesses of an invocation at some time are in p.
func (p *part) has(invocation, time uint32) bool {
	return p.first <= invocation && invocation < p.end && p.times.contains(uint64(time))
}

// clip returns what matters of a clock that knows of who up to a time. That is zero if nothing does.
func (p *part) clip(who invocations, time uint32) (invocations, uint32) {
	who.first, who.end = max(who.first, p.first), min(who.end, p.end)
	if who.first >= who.end || uint64(time) <= p.times.first {
		return who, 0
	}
	return who, uint32(min(uint64(time), p.times.end))
}

// advance moves on from a span that took some share of its room.
func (s *span) advance(load float64) {
	growth := min(max(1, 0.75/load), 16)
	if s.times.end <= s.latest {
		s.times = s.times.scaled(s.times.end, growth)
	} else {
		*s = span{invocations: s.invocations.scaled(s.invocations.end, growth), times: always}
	}
}

// narrow makes smaller a span that had taken some share of its room when so many
// invocations had started. It reports whether there is a smaller one.
func (s *span) narrow(load float64, started uint64) bool {
	v, reached := &s.invocations, started
	if v.len() == 1 {
		v, reached = &s.times, s.latest+1
	}
	if v.len() == 1 {
		return false
	}
	used := interval{v.first, min(max(reached, v.first), v.end)}
	*v = used.scaled(v.first, min(1/load, float64(v.len())/float64(max(used.len(), 1)))/2)
	return true
}

// noteTime is called when a workgroup ends or is given up.
func (m *monitor) noteTime() {
	for _, o := range m.orders {
		if o != nil && o.part.first < o.part.end && m.job.Threads == 1 {
			m.span.latest = max(m.span.latest, uint64(o.now))
		}
	}
}

// fitSpan gives up the span if what windows cannot divide has outgrown the budget.
func (m *monitor) fitSpan() {
	if m.outgrown == nil && m.budget.overdrawn() {
		m.giveUp(false)
	}
}

// giveUp abandons the span. A run that has more to learn goes on without a history.
func (m *monitor) giveUp(forgot bool) {
	m.noteTime()
	m.outgrown = &outgrowth{forgot, m.budget.records + m.known, m.group}
	m.forget()
	if m.job.Threads > 1 || m.window.pass > countingPass {
		m.stop.Store(1)
		return
	}
	m.dropHistory()
}

// outgrowth says how much a span took when it was given up, and in which workgroup.
type outgrowth struct {
	forgot bool // whether that was only for want of a forgotten release
	bytes  int64
	group  uint64
}

// lastSpan reports whether no span is left after that of the last run.
func (d *dispatch) lastSpan() bool {
	return d.span.invocations.end >= d.job.NumGroups()*uint64(d.f.Invocations()) && d.span.times.end > d.span.latest &&
		!slices.ContainsFunc(d.monitors, func(m *monitor) bool { return m.outgrown != nil })
}

// nextSpan reports whether the last run gave up its span or finished one that is
// not the last, and if so prepares for the next.
func (d *dispatch) nextSpan() bool {
	if d.lastSpan() {
		return false
	}
	m, size := d.monitors[0], uint64(d.f.Invocations())
	taken := d.budget.records + m.mostKnown
	d.window = window{pass: d.window.pass + 1, end: everywhere}
	d.preparePass()
	room := float64(d.budget.divide())
	switch {
	case m.outgrown == nil:
		d.span.advance(float64(taken) / room)
	case m.outgrown.forgot:
		d.mindful = true
	case d.span.narrow(float64(m.outgrown.bytes)/room, (m.outgrown.group+1)*size):
		d.report.divided = true
	default:
		d.err = d.tooMuchKnowledge(m.lastAtomic)
		return false
	}
	d.report.absorb(d.races)
	d.races = newReport(d.f, &d.job, d.options)
	return true
}

func (d *dispatch) tooMuchKnowledge(site ir.SiteID) error {
	return &diag.Error{Class: diag.Limit, Diagnostics: []diag.Diagnostic{d.report.diagnostic(site,
		"check a smaller dispatch, or one whose workgroups each use fewer atomic words",
		"following what the atomics release would pass the checker's limit of eight times the bytes touched, plus %d MiB", allowance>>20)}}
}
