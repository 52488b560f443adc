package cpu

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// A variant's kernel runs any dispatch. Applications repeat a few, and code for one
// profile needs no division by a stride, no check of a bound and no loop for a
// remainder. So a profile that has taken long enough gets a version of its own.
// Dispatches that never repeat get one for what they have in common.

const (
	// mostVersions bounds how often a variant is compiled again.
	mostVersions = 16
	// mostCandidates bounds the profiles whose time is counted.
	mostCandidates = 16
	// eagerness is how many times longer than a profile's dispatches have taken the
	// kernel may have taken to compile, for the first two versions. It then halves.
	eagerness = 16
)

// Tiering says when a profile gets a version: by default, once it has taken long enough.
type Tiering string

// The rules that do not depend on timing.
const (
	SpecializeAlways Tiering = "always"
	SpecializeNever  Tiering = "never"
)

type version struct {
	profile profile
	kernel  engine.Kernel // nil if it could not be compiled
}

// candidate is a profile without a version.
type candidate struct {
	profile profile
	spent   time.Duration
}

// versions is a kernel of machine code, with those that it has so far.
type versions struct {
	general engine.Kernel
	profiler
	compile func(profile) (engine.Kernel, error)
	cost    time.Duration // of compiling the variant; zero if no profile is to wait

	profiles engine.Spares[profile]

	mu         sync.Mutex
	compiled   []version
	candidates []candidate
	common     candidate // of the dispatches that were the first of their profile, and had no version
}

// Run implements engine.Kernel, on the best code that there is for the job.
func (vs *versions) Run(ctx context.Context, job *engine.Job) ([]engine.Fault, error) {
	p := vs.profiles.Get()
	if p == nil {
		p = new(profile)
	}
	defer vs.profiles.Put(p)
	*p = vs.appendProfile((*p)[:0], job)
	kernel, timed, compiling, err := vs.choose(*p)
	if job.Compiling += compiling; err != nil {
		return nil, err
	}
	if timed {
		defer func(start time.Time) { vs.record(*p, time.Since(start)) }(time.Now())
	}
	return cmp.Or(kernel, vs.general).Run(ctx, job)
}

// Close frees the machine code.
func (vs *versions) Close() error {
	errs := []error{vs.general.(io.Closer).Close()}
	for _, each := range vs.compiled {
		if each.kernel != nil {
			errs = append(errs, each.kernel.(io.Closer).Close())
		}
	}
	return errors.Join(errs...)
}

// choose returns the best version for a profile, or nil, and whether to tell
// record how long the dispatch takes. It compiles one if it is due.
func (vs *versions) choose(p profile) (kernel engine.Kernel, timed bool, compiling time.Duration, err error) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	for _, v := range vs.compiled {
		if slices.Equal(v.profile, p) {
			return v.kernel, false, 0, nil
		}
		if v.profile.covers(p) {
			kernel = v.kernel
		}
	}
	switch i := vs.find(p); {
	case len(vs.compiled) == mostVersions:
		return kernel, false, 0, nil
	case vs.cost == 0:
	case i >= 0 && vs.candidates[i].spent*eagerness >= vs.cost<<(len(vs.compiled)/2):
		vs.candidates = slices.Delete(vs.candidates, i, i+1)
	case i < 0 && kernel == nil && len(vs.candidates) == mostCandidates && vs.common.spent >= vs.cost:
		vs.common.profile.widen(p)
		p, vs.common = vs.common.profile, candidate{}
	default:
		return kernel, true, 0, nil
	}
	start := time.Now()
	if kernel, err = vs.compile(p); err != nil {
		if vs.cost == 0 { // it was asked for
			return nil, false, time.Since(start), err
		}
		kernel = nil // a version may pass a limit that the general kernel keeps
	}
	vs.compiled = append(vs.compiled, version{slices.Clone(p), kernel})
	return kernel, false, time.Since(start), nil
}

func (vs *versions) find(p profile) int {
	return slices.IndexFunc(vs.candidates, func(c candidate) bool { return slices.Equal(c.profile, p) })
}

// record counts the time of a dispatch.
func (vs *versions) record(p profile, spent time.Duration) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if i := vs.find(p); i >= 0 {
		vs.candidates[i].spent += spent
		return
	}
	if !slices.ContainsFunc(vs.compiled, func(v version) bool { return v.profile.covers(p) }) {
		if vs.common.profile == nil {
			vs.common.profile = slices.Clone(p)
		}
		vs.common.profile.widen(p)
		vs.common.spent += spent
	}
	if len(vs.candidates) < mostCandidates {
		vs.candidates = append(vs.candidates, candidate{slices.Clone(p), spent})
		return
	}
	least := slices.MinFunc(vs.candidates, func(a, b candidate) int { return cmp.Compare(a.spent, b.spent) })
	vs.candidates[vs.find(least.profile)] = candidate{append(least.profile[:0], p...), spent}
}
