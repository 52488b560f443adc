package explore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

// A right shader strays, races or hangs if it is given a stride of 3 for rows of 16, and
// nothing says which made-up numbers belong together. So a finding that such numbers can
// cause is dismissed if there is a witness: a trial that runs the same code without it.

// place is a line, or in a module without lines an instruction.
type place struct {
	file              string
	line, instruction int
}

func placeOfInstruction(ix *spirv.Index, at int) place {
	if p := ix.Position(at); p.Line != 0 {
		return place{file: cmp.Or(p.File, ix.Module.File), line: p.Line}
	}
	return place{instruction: at}
}

func placeOfPoint(p lockstep.CoveragePoint) place {
	if p.Line != 0 {
		return place{file: p.File, line: p.Line}
	}
	return place{instruction: p.Index}
}

func placeOfNote(n diag.Note) (p place) {
	if n.Line != 0 {
		return place{file: n.File, line: n.Line}
	}
	_, _ = fmt.Sscanf(n.Excerpt, "instruction %d:", &p.instruction) // a finding may have no place
	return p
}

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.file, q.file), cmp.Compare(p.line, q.line), cmp.Compare(p.instruction, q.instruction))
}

// key is the same for a finding in any trial.
type key struct {
	kind          diag.Kind
	first, second place // which differ only for a race
	detail        string
}

func keyOf(d diag.Diagnostic) key {
	k := key{kind: diag.Kind(d.ID), first: placeOfNote(d.Note), second: placeOfNote(d.Note)}
	notes := slices.DeleteFunc(append([]diag.Note{d.Note}, d.Related...), func(n diag.Note) bool { return strings.HasSuffix(n.Message, "called from here") })
	if k.kind == diag.DataRace { // either side may come first
		if k.second = placeOfNote(notes[1]); k.first.compare(k.second) < 0 {
			k.first, k.second = k.second, k.first
		}
	}
	var details []string
	for _, n := range notes {
		details = append(details, fmt.Sprintf("%s %9d %9d %s", n.File, n.Line, n.Column, n.Excerpt))
	}
	slices.Sort(details)
	k.detail = strings.Join(details, "\n")
	return k
}

func (o *outcome) has(k key) bool {
	_, has := o.findings[k]
	return has
}

// isDoubtful reports whether unfit inputs could be all that causes a finding of an outcome.
func (s *searcher) isDoubtful(k key, o *outcome) bool {
	switch k.kind {
	case diag.OutOfBounds, diag.InvalidPointer, diag.Hang:
		return true
	case diag.UndefinedResult:
		return !s.isPlausible(o.trial)
	case diag.Uninitialized: // a count of zero leaves unset all that a loop would set
		return s.hasZeroParameter(o.trial)
	case diag.DataRace: // and a flag that starts out set says that data is ready
		f, preset := s.flow, s.presetsAtomics(o.trial)
		return f.racesBy(k.first, k.second, func(x, y access) bool {
			return f.invented[x.where] || f.invented[y.where] || preset && !f.isOwn(x.variable)
		})
	}
	return false
}

// isDismissed reports whether a finding of an outcome is doubtful, and has a witness.
func (s *searcher) isDismissed(k key, o *outcome) bool {
	doubtful, blamesGrid := s.isDoubtful(k, o), s.blamesGrid(k)
	if !doubtful && !blamesGrid {
		return false
	}
	// What a line does with data that was not ready may itself follow from the race, so its start will do.
	wholeLines, seen := k.kind != diag.DataRace || !s.presetsAtomics(o.trial), map[place]bool{}
	var needed []int
	for i, ran := range o.ran {
		at := placeOfPoint(s.points[i])
		if ran && s.points[i].Kind == lockstep.StatementPoint && (at == k.first || at == k.second) && (wholeLines || !seen[at]) {
			needed, seen[at] = append(needed, i), true
		}
	}
	// The first data are small numbers and no sizes, so they excuse no stray index into the shader's own array.
	blamesData := o == s.first && k.kind == diag.OutOfBounds &&
		slices.ContainsFunc(s.flow.accesses[k.first], func(a access) bool { return s.flow.isOwn(a.variable) && s.flow.invented[a.where] })
	return slices.ContainsFunc(s.distinct, func(w *outcome) bool {
		if fits := doubtful && w.excuses == "" || blamesGrid && w.excuses == k.kind; !fits || blamesData && !s.hasFirstArrays(w.trial) {
			return false
		}
		return !w.has(k) && w.schedule == o.schedule && !slices.ContainsFunc(needed, func(i int) bool { return i >= len(w.ran) || !w.ran[i] })
	})
}

// isConsistent reports whether an outcome has no sign of unfit inputs.
func (s *searcher) isConsistent(o *outcome) bool {
	for k := range o.findings {
		if s.isDismissed(k, o) {
			return false
		}
	}
	return true
}

// bestWith returns the first outcome in which a finding stands, a consistent one if there is any.
func (s *searcher) bestWith(k key) (best *outcome) {
	// These may follow from a stray access, which gives zero, or from a race.
	isConsequence := k.kind == diag.Uninitialized || k.kind == diag.UndefinedResult || k.kind == diag.NonFinite
	for _, o := range s.distinct {
		switch {
		case !o.has(k) || s.isDismissed(k, o):
		case o == s.first && !isConsequence, s.isConsistent(o):
			return o
		case !isConsequence:
			best = cmp.Or(best, o)
		}
	}
	return best
}

// keys returns those of all findings so far, in the order of their places.
func (s *searcher) keys() []key {
	all := map[key]diag.Diagnostic{}
	for _, o := range s.distinct {
		maps.Copy(all, o.findings)
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b key) int {
		return cmp.Or(a.first.compare(b.first), cmp.Compare(a.detail, b.detail), cmp.Compare(a.kind, b.kind))
	})
}

// conclude looks for witnesses, and shortens what stands.
func (s *searcher) conclude() (r Result) {
	// A false alarm is worse than a late answer.
	if s.allow(10*budget+s.Duration, assuredRuns); s.Took > budget {
		s.allowance = allowance{}
	}
	examined := map[key]bool{}
	for again := true; again; {
		again = false
		for _, k := range s.keys() {
			if !examined[k] {
				examined[k], again = true, true
				s.examine(k)
			}
		}
	}
	standing := map[key]*outcome{}
	keys := s.keys()
	for _, k := range keys {
		standing[k] = s.bestWith(k)
	}
	s.allow(budget+s.Duration/10, assuredRuns)
	for _, k := range keys {
		if o := standing[k]; o != nil {
			o = s.shorten(k, o)
			r.Findings = append(r.Findings, Finding{o.findings[k], o.flags})
		} else if d, isFirst := s.first.findings[k]; isFirst {
			r.Dismissed = append(r.Dismissed, d)
		}
	}
	for _, in := range s.inputs {
		r.Invented = append(r.Invented, in.Name)
	}
	r.Trials = s.trials
	return r
}

// examine gives a finding every chance to be dismissed, and then to stand in a consistent outcome.
func (s *searcher) examine(k key) {
	if i := slices.IndexFunc(s.distinct, func(o *outcome) bool { return o.has(k) }); k.kind == diag.DataRace && !s.isLate() {
		s.try(s.withZeroAtomics(s.distinct[i].trial))
	}
	for seen := map[*outcome]bool{}; !s.isLate(); {
		o := s.bestWith(k)
		if o == nil {
			i := slices.IndexFunc(s.distinct, func(o *outcome) bool { return o.has(k) && !s.isDismissed(k, o) })
			if i >= 0 && !seen[s.distinct[i]] {
				s.grow(s.distinct[i].trial, s.isConsistent)
			}
			return
		}
		if seen[o] || !s.isDoubtful(k, o) && !s.blamesGrid(k) {
			return
		}
		seen[o] = true
		s.seekWitness(k, s.shorten(k, o))
	}
}

// grow tries longer arrays, until an outcome suffices or has no stray access.
func (s *searcher) grow(t trial, suffices func(*outcome) bool) {
	strays := func(k key) bool { return k.kind == diag.OutOfBounds || k.kind == diag.InvalidPointer }
	for o, i := s.try(t), 0; o != nil && !suffices(o) && i < len(scales) && !s.isLate(); i++ {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(o.findings)), strays) {
			return
		}
		t = o.clone()
		t.scale = scales[i]
		o = s.try(t)
	}
}

// seekWitness keeps what a finding needs of its trial, since that may be what reaches its line, and varies the rest.
func (s *searcher) seekWitness(k key, o *outcome) {
	dismissed := func(*outcome) bool { return s.isDismissed(k, o) }
	s.grow(o.trial, dismissed)
	if s.blamesGrid(k) {
		for _, t := range s.fittedTrials(k.kind, o.trial) {
			if !dismissed(nil) && !s.isLate() {
				s.try(t)
			}
		}
	}
	for _, n := range append(s.counts(), 0) {
		t := s.plan(n, n, "")
		for i, value := range o.values {
			t.values[i] = cmp.Or(value, t.values[i])
		}
		if t.schedule = o.schedule; dismissed(nil) || s.isLate() {
			return
		}
		if w := s.try(t); w != nil && !maps.EqualFunc(w.findings, o.findings, func(_, _ diag.Diagnostic) bool { return true }) {
			s.grow(t, dismissed)
		}
	}
}

// shorten leaves out every flag that a finding can do without: many at once, and then fewer.
func (s *searcher) shorten(k key, o *outcome) *outcome {
	consistent := s.isConsistent(o)
	attempt := func(change func(*trial)) {
		t := o.clone()
		if change(&t); len(o.flags) == 0 || s.isLate() {
			return
		}
		if shorter := s.try(t); shorter != nil && shorter.has(k) && !s.isDismissed(k, shorter) && (!consistent || s.isConsistent(shorter)) {
			o = shorter
		}
	}
	attempt(func(t *trial) { t.order = s.first.order })
	attempt(func(t *trial) { t.subgroupSize = s.first.subgroupSize })
	attempt(func(t *trial) { t.excuses, t.groups = "", s.Groups })
	attempt(func(t *trial) { t.scale = 0 })
	for width := len(s.inputs); width > 0; width /= 2 {
		for first := 0; first < len(s.inputs); first += width {
			attempt(func(t *trial) { clear(t.values[first:min(first+width, len(s.inputs))]) })
		}
	}
	return o
}
