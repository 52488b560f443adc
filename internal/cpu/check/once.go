package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// explainAlarms notes the findings that each alarm has led to, for Options.Once. One
// for poison that has led to none is forgotten: it may be true the next time. The filter
// names only one side of a race, so races are noted by both their places instead.
// The kernel must be locked.
func (d *dispatch) explainAlarms(r *report) {
	all := slices.Clone(d.result.Findings)
	findings := func(belongs func(reportKey, *finding) bool) (some []*diag.Diagnostic) {
		for i, key := range r.keys {
			if belongs(key, r.merged[key]) {
				some = append(some, &all[i])
			}
		}
		return some
	}
	for i, key := range r.keys {
		if key.kind == diag.DataRace {
			d.races[[2]place{key.first, key.second}], d.races[[2]place{key.second, key.first}] = &all[i], &all[i]
		}
	}
	for _, a := range d.alarms {
		if a.endsRun() || a.kind == diag.DataRace {
			continue
		}
		at := placeOf(d.f, a.site)
		found := findings(func(key reportKey, _ *finding) bool {
			return key.kind != diag.DataRace && (key.first == at || key.kind == a.kind && key.second == at)
		})
		if found == nil && a.kind == diag.Uninitialized && a.second == 0 { // poison that chose a value is reported at the branch
			found = findings(func(key reportKey, f *finding) bool { return f.steered })
		}
		if found != nil || a.kind != diag.Uninitialized {
			d.explained[a] = found
		}
	}
}

// isKnownRace reports whether an earlier replay has found two sites to race, and if so notes its finding.
func (d *dispatch) isKnownRace(a, b ir.SiteID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	f := d.races[[2]place{placeOf(d.f, a), placeOf(d.f, b)}]
	if f != nil && !slices.Contains(d.recurring, f) {
		d.recurring = append(d.recurring, f)
	}
	return f != nil
}
