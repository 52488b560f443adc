package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/ir"
)

// explainAlarms notes the findings that each alarm has led to, for Options.Once. One
// that may be an error and has led to none is forgotten: it may be true the next time.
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
	for _, a := range slices.DeleteFunc(d.alarms, alarm.endsRun) {
		at := placeOf(d.f, a.site)
		found := findings(func(key reportKey, _ *finding) bool {
			return (key.kind == diag.DataRace) == (a.kind == diag.DataRace) && (key.first == at || key.kind == a.kind && key.second == at)
		})
		switch {
		case found != nil:
		case a.kind == diag.DataRace: // a cell that has had a race alarms whoever touches it next
			found = findings(func(key reportKey, f *finding) bool { return key.kind == a.kind && d.shareRegion(a.site, f.site) })
		case a.kind == diag.Uninitialized && a.second == 0: // poison that chose a value is reported at the branch
			found = findings(func(key reportKey, f *finding) bool { return f.steered })
		}
		if found != nil || a.kind != diag.DataRace && a.kind != diag.Uninitialized {
			d.explained[a] = found
		}
	}
}

// shareRegion reports whether the accesses of two sites may be to one region.
func (d *dispatch) shareRegion(a, b ir.SiteID) bool {
	return slices.ContainsFunc(d.model.Kinds, func(x *race.Kind) bool {
		return x.Site == a && slices.ContainsFunc(d.model.Kinds, func(y *race.Kind) bool {
			return y.Site == b && d.representative(x.Region) == d.representative(y.Region)
		})
	})
}
