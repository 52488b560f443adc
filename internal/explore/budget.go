package explore

import "time"

// A verdict should not depend on how fast or how busy the machine is. So each phase of
// a search may make a number of runs, however long those take, if runs are quick. Nearly
// all on made-up inputs are, by so wide a margin that load does not change it. Time
// alone bounds the search of a heavy kernel.

const (
	// budget is how long the usual sets of inputs may take, if they are not quick.
	budget = time.Second
	// quick is what most runs must take less than. They usually take a millisecond.
	quick = 20 * time.Millisecond
	// mostPlans is how many of the usual sets are tried. The fewest are, even if
	// they are not quick, unless the first run spent the budget.
	mostPlans, fewestPlans = 96, 8
	// assuredRuns is how many quick ones each later phase has.
	assuredRuns = 256
)

// allowance is what the present phase may spend.
type allowance struct {
	deadline time.Time
	assured  int // runs that are left
	lead     int // of all quick runs over the others
}

func (a *allowance) allow(duration time.Duration, runs int) {
	a.deadline, a.assured = time.Now().Add(duration), runs
}

func (a *allowance) spend(took time.Duration) {
	if a.assured--; took < quick {
		a.lead++
	} else {
		a.lead--
	}
}

func (a *allowance) isSpent() bool {
	return (a.assured <= 0 || a.lead < 0) && time.Now().After(a.deadline)
}
