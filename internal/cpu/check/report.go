package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// place is a site without its call path.
type place struct {
	position    diag.Position
	instruction int // only where there is no line
}

func placeOf(f *ir.Func, id ir.SiteID) place {
	s := f.Sites[id]
	if s.Position.Line != 0 {
		return place{position: s.Position}
	}
	return place{instruction: s.Instruction}
}

func (p place) compare(other place) int {
	a, b := p.position, other.position
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
		cmp.Compare(p.instruction, other.instruction))
}

// finding is all the occurrences of one kind at a place or a pair of places,
// with the details of the first in the earliest workgroup.
type finding struct {
	kind         diag.Kind
	site, second ir.SiteID // the second is zero if there is one place
	group        uint64
	count        uint64
	// differs says of a race that not every occurrence wrote one value twice.
	differs bool
	// steered says of poison that its site is a branch or an access that it decided, and not where the value was used.
	steered bool
	// robustness is as in an ir.Check.
	robustness ir.Classes
	// describe is put off until the report, since most findings are merged away.
	describe func(r *report, f *finding) diag.Diagnostic
}

type findingKey struct {
	kind         diag.Kind
	site, second ir.SiteID
}

// findings are those of one thread, by site.
type findings struct {
	list  []*finding
	index map[findingKey]*finding
	// recent saves most look-ups, since an instruction has few findings.
	recent [2]*finding
}

// again counts another occurrence of a finding, and returns it, or nil if it is new.
func (s *findings) again(key findingKey) *finding {
	if f := s.recent[0]; f == nil || f.key() != key {
		if f = s.recent[1]; f == nil || f.key() != key {
			f = s.index[key]
		}
		s.recent = [2]*finding{f, s.recent[0]}
	}
	if s.recent[0] != nil {
		s.recent[0].count++
	}
	return s.recent[0]
}

func (f *finding) key() findingKey { return findingKey{f.kind, f.site, f.second} }

func (s *findings) add(f *finding) {
	if s.again(f.key()) != nil {
		return
	}
	if s.index == nil {
		s.index = make(map[findingKey]*finding)
	}
	f.count = 1
	s.list, s.index[f.key()] = append(s.list, f), f
}

// report merges findings by place and puts them into words.
type report struct {
	f       *ir.Func
	job     *engine.Job
	options Options
	merged  map[reportKey]*finding
	keys    []reportKey
}

type reportKey struct {
	kind          diag.Kind
	first, second place
	warning       bool // which must not absorb an error on its line
}

func newReport(f *ir.Func, job *engine.Job, o Options) *report {
	return &report{f: f, job: job, options: o, merged: make(map[reportKey]*finding)}
}

func (r *report) keyOf(f *finding) reportKey {
	warning := f.kind == diag.NonFinite || f.kind == diag.DeviceLimit || f.robustness&r.options.Robustness != 0
	key := reportKey{f.kind, placeOf(r.f, f.site), placeOf(r.f, f.second), warning}
	if f.kind == diag.DataRace && key.first.compare(key.second) < 0 {
		key.first, key.second = key.second, key.first
	}
	return key
}

func (r *report) add(f *finding) {
	key := r.keyOf(f)
	kept := r.merged[key]
	if kept == nil {
		r.merged[key], r.keys = f, append(r.keys, key)
		return
	}
	count, differs := kept.count+f.count, kept.differs || f.differs
	if f.group < kept.group {
		*kept = *f
	}
	kept.count, kept.differs = count, differs
}

func (r *report) merge(s *findings) {
	for _, f := range s.list {
		r.add(f)
	}
}

// addFaults adds the checks that failed, and the accesses out of bounds that none of them explains.
func (r *report) addFaults(faults []engine.Fault) {
	var strays []*finding
	for _, fault := range faults {
		f := &finding{kind: fault.Kind, site: fault.Instr.Site, group: fault.Group, count: fault.Count}
		f.describe = func(r *report, f *finding) diag.Diagnostic { return r.describeFault(f, fault) }
		if fault.Instr.Op.IsAccess() {
			if int(fault.Region) >= len(r.f.Regions) {
				f.kind = diag.InvalidPointer // a device address has no bounds, only a buffer or none
			} else if fault.Region != 0 {
				f.robustness = fault.Instr.Access.Class & (ir.ClassBuffer | ir.ClassImage)
			}
			strays = append(strays, f)
			continue
		}
		if fault.Instr.Op == ir.OpCheck {
			f.robustness = r.f.Checks[fault.Instr.Imm].Robustness
		}
		r.add(f)
	}
	strays = slices.DeleteFunc(strays, func(f *finding) bool { return r.merged[r.keyOf(f)] != nil })
	for _, f := range strays {
		r.add(f)
	}
}

// rank orders the findings at one place. An unset value comes first, as it may cause the others.
func rank(kind diag.Kind) diag.Kind {
	if kind == diag.Uninitialized {
		return ""
	}
	return kind
}

func (r *report) diagnostics() []diag.Diagnostic {
	slices.SortStableFunc(r.keys, func(a, b reportKey) int {
		return cmp.Or(a.first.compare(b.first), cmp.Compare(rank(a.kind), rank(b.kind)), a.second.compare(b.second))
	})
	var all []diag.Diagnostic
	for _, key := range r.keys {
		f := r.merged[key]
		d := f.describe(r, f)
		d.ID, d.Warning = string(f.kind), key.warning
		if f.count > 1 {
			d.Message += fmt.Sprintf(" (%d times)", f.count)
		}
		all = append(all, d)
	}
	return all
}

func (r *report) note(site ir.SiteID, format string, args ...any) diag.Note {
	n := diag.Note{Position: r.f.Sites[site].Position}
	if r.options.Describe != nil {
		n = r.options.Describe(r.f.Sites[site])
	}
	n.Message = fmt.Sprintf(format, args...)
	return n
}

// diagnostic starts one at a site, with the calls that led there.
func (r *report) diagnostic(site ir.SiteID, help, format string, args ...any) diag.Diagnostic {
	return diag.Diagnostic{Note: r.note(site, format, args...), Related: r.callers(site), Help: help}
}

// relate adds another site to d, with the calls that led there unless they are the same.
func (r *report) relate(d *diag.Diagnostic, main, site ir.SiteID, format string, args ...any) {
	d.Related = append(d.Related, r.note(site, format, args...))
	if r.f.Sites[site].Caller != r.f.Sites[main].Caller {
		d.Related = append(d.Related, r.callers(site)...)
	}
}

func (r *report) callers(site ir.SiteID) []diag.Note {
	var notes []diag.Note
	for s := r.f.Sites[site]; s.Caller != 0; s = r.f.Sites[s.Caller] {
		name, _, _ := strings.Cut(s.Function, "(") // glslang appends the types of the parameters
		notes = append(notes, r.note(s.Caller, "in %s, called from here", cmp.Or(name, "a function")))
	}
	return notes
}

// name says who a is, with as many coordinates as the dispatch has dimensions.
func (r *report) name(a race.Invocation) string {
	return r.job.InvocationName(r.f, r.job.GroupID(a.Group), r.f.LocalID(a.Index))
}

func (r *report) element(site ir.SiteID, region ir.RegionID, address uint64) string {
	if r.options.Element != nil {
		return r.options.Element(r.job, site, region, address)
	}
	return fmt.Sprintf("byte %d of %s", address, r.regionName(region))
}

func (r *report) regionName(region ir.RegionID) string {
	if int(region) < len(r.f.Regions) {
		return r.f.Regions[region].Name
	}
	return "a buffer"
}
