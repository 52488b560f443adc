package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
)

// A binding may have several variables: views of one descriptor, as in a bindless
// table, or the resources of different entry points.

// addSpare lets resources that no shader uses be bound, printed and written. They
// stay out of the dispatch, since one may have the binding of another that is used.
func (p *plan) addSpare(unused []lockstep.Resource) {
	known := map[string]bool{}
	for _, r := range p.resources {
		known[r.ID()+r.Name] = true
	}
	for _, r := range unused {
		if !known[r.ID()+r.Name] {
			known[r.ID()+r.Name], p.spare[&r], p.resources = true, true, append(p.resources, &r)
		}
	}
}

// addNamed notes which of the variables that share a binding an ID names. One
// that is not an array is the first descriptor.
func (p *plan) addNamed(id string, t target, text string) error {
	name, shared := strings.TrimSuffix(strings.TrimSuffix(id, t.path), fmt.Sprintf("[%d]", t.index)), t.resource.Shared
	i := slices.IndexFunc(shared, func(r lockstep.Resource) bool {
		return r.Name == name || slices.Contains(r.Aliases, name) || hasOnlyMember(&r, name)
	})
	if i >= 0 && t.index == every && t.resource.IsArray && !shared[i].IsArray {
		t.index = 0
	}
	err := p.add("--bind "+id, t, text)
	if err == nil && i >= 0 {
		p.specs[t].variable = &shared[i]
	}
	return err
}

// viewOf gives a descriptor the name and type of one of the variables that share
// its binding: the one that its ID names, or else the one that suits its format.
func viewOf(r *lockstep.Resource, sp *spec) *lockstep.Resource {
	if sp == nil {
		return r
	}
	variable := sp.variable
	for i := range r.Shared {
		if variable == nil && sp.format != 0 && r.Kind.HasTexels() && suits(sp.format, r.Shared[i].Image) {
			variable = &r.Shared[i]
		}
	}
	if variable == nil || variable.Kind == lockstep.SamplerResource {
		return r
	}
	view := *r
	view.Name, view.IsArray, view.Type, view.Image = variable.Name, variable.IsArray, padded(variable.Type, r.Type), variable.Image
	return &view
}

// checkSeedable refuses to guess which images of a table are to hold floats, and which integers.
func checkSeedable(r *lockstep.Resource) error {
	var first *lockstep.Resource
	for i := range r.Shared {
		switch other := &r.Shared[i]; {
		case !r.IsArray || !other.Kind.HasTexels():
		case first == nil:
			first = other
		case (first.Image.Sampled.Kind == lockstep.KindFloat) != (other.Image.Sampled.Kind == lockstep.KindFloat):
			return usagef("--auto cannot tell which descriptors of %s are for %s, and which for %s", r.ID(), first.Name, other.Name).
				WithHelp("bind those that the shader uses, as with --bind '%s[0]=%s' --bind '%s[1]=%s', and their indices",
					first.Name, Example(first), other.Name, Example(other))
		}
	}
	return nil
}

func suits(format texel.Format, t lockstep.ImageType) bool {
	if t.Format != 0 || t.Sampled == nil {
		return texel.Format(t.Format) == format
	}
	numeric := format.Numeric()
	return (numeric == texel.SInt) == (t.Sampled.Kind == lockstep.KindInt) && (numeric == texel.UInt) == (t.Sampled.Kind == lockstep.KindUint)
}
