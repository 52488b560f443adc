package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// Request is the flags that give a dispatch its data.
type Request struct {
	Binds []string // ID=DATA
	Push  string
	Auto  bool // bind the rest to seeded data
	Seed  uint64
	// Grid is set if the workgroups are to follow the data. Seeded data then fills them whole.
	Grid Grid
	// Declared, if set, returns any more resources that the source has and its
	// entry point does not use. It is asked only for an ID that is not otherwise known.
	Declared func() []lockstep.Resource
}

// plan is a Request with its IDs resolved.
type plan struct {
	*Set
	usesAddresses bool
	grid          Grid
	specs         map[target]*spec
	highest       map[*lockstep.Resource]int // one more than the greatest index that is named
	pointers      []target
	needed        map[*lockstep.Resource]*lockstep.Interface // by the first shader that uses it
	pending       []*Value                                   // aliases
	aliasOf       map[*Value]string
}

// Bind makes the values for one shader, or for several that are to get the same
// bytes. Each is laid out by the first shader that has it, and is writable if
// any can write it.
func Bind(request Request, shaders ...*lockstep.Interface) (*Set, error) {
	p := &plan{
		Set:  &Set{seed: request.Seed, auto: request.Auto, aliases: map[*Value]*Value{}, spare: map[*lockstep.Resource]bool{}},
		grid: request.Grid, specs: map[target]*spec{}, highest: map[*lockstep.Resource]int{},
		needed: map[*lockstep.Resource]*lockstep.Interface{}, aliasOf: map[*Value]string{},
	}
	p.collect(shaders)
	if err := p.read(request); err != nil {
		return nil, err
	}
	if err := p.checkComplete(); err != nil {
		return nil, err
	}
	for _, r := range p.resources {
		if err := p.bindResource(r); err != nil {
			return nil, err
		}
	}
	if err := p.bindAliases(); err != nil {
		return nil, err
	}
	return p.Set, p.bindPointers()
}

func (p *plan) collect(shaders []*lockstep.Interface) {
	byID := map[string]*lockstep.Resource{}
	add := func(r lockstep.Resource, user *lockstep.Interface) {
		id := r.ID()
		if r.Kind == lockstep.PushConstants {
			id = "push"
		}
		kept := byID[id]
		if kept == nil {
			kept, byID[id], p.resources = &r, &r, append(p.resources, &r)
		} else {
			kept.Aliases = append(slices.Clone(kept.Aliases), r.Name)
			kept.Writable = kept.Writable || r.Writable
			kept.Type = padded(kept.Type, r.Type)
		}
		if p.needed[kept] == nil {
			p.needed[kept] = user
		}
	}
	for _, shader := range shaders {
		for _, r := range shader.Resources {
			add(r, shader)
		}
		if shader.Push != nil {
			add(*shader.Push, shader)
		}
		p.usesAddresses = p.usesAddresses || shader.UsesAddresses
	}
	for _, shader := range shaders {
		p.addSpare(shader.Unused)
	}
}

// padded makes a block of fixed size as long as another shader's view of it:
// one compiler may read whole words where another reads halves.
func padded(t, other *lockstep.Type) *lockstep.Type {
	if t == nil || other == nil || other.Size <= t.Size {
		return t
	}
	if array, _ := t.RuntimeArray(); array != nil {
		return t
	}
	longer := *t
	longer.Size = other.Size
	return &longer
}

func (p *plan) read(request Request) error {
	if request.Push != "" {
		if i := slices.IndexFunc(p.resources, func(r *lockstep.Resource) bool { return r.Kind == lockstep.PushConstants }); i < 0 {
			p.Warnings = append(p.Warnings, warningf("", "--push is ignored: the shader has no push constants"))
		} else if err := p.add("--push", target{p.resources[i], every, ""}, request.Push); err != nil {
			return err
		}
	}
	for _, bind := range request.Binds {
		id, text, ok := strings.Cut(bind, "=")
		if !ok {
			return usagef("--bind takes ID=DATA, not %q", bind)
		}
		t, err := p.resolve(id)
		if err != nil && request.Declared != nil {
			p.addSpare(request.Declared())
			request.Declared = nil
			t, err = p.resolve(id)
		}
		if err != nil && isPlace(id) {
			// An optimiser may have removed it, and Vulkan allows descriptors to spare.
			p.Warnings = append(p.Warnings, warningf("", "--bind %s is ignored: the shader has no such binding", id))
			continue
		}
		if err == nil {
			err = p.addNamed(id, t, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) add(flag string, t target, text string) error {
	sp, err := parseSpec(text)
	switch earlier := p.specs[t]; {
	case err != nil || earlier == nil:
	case earlier.fields != "" && sp.fields != "": // fields by name add up
		earlier.fields += "," + sp.fields
		return nil
	default:
		err = errors.New("it is bound twice")
	}
	if err != nil {
		return errIn(flag, err)
	}
	p.specs[t], p.highest[t.resource] = sp, max(p.highest[t.resource], t.index+1)
	if t.path != "" {
		p.pointers = append(p.pointers, t)
	}
	return nil
}

func descriptorLimit(r *lockstep.Resource) int { return cmp.Or(r.Count, limits.Descriptors) }

// descriptors returns how many of a resource to bind.
func (p *plan) descriptors(r *lockstep.Resource) int {
	if r.Count == 0 && (p.auto || p.specs[target{r, every, ""}] != nil) {
		return max(p.highest[r], autoDescriptors)
	}
	return cmp.Or(r.Count, p.highest[r], 1)
}

func (p *plan) specOf(r *lockstep.Resource, index int) *spec {
	return cmp.Or(p.specs[target{r, index, ""}], p.specs[target{r, every, ""}])
}

// checkComplete reports all that is unbound at once, before any file is read.
func (p *plan) checkComplete() error {
	missing := &diag.Error{Class: diag.Usage}
	for _, r := range p.resources {
		if r.Count > limits.Descriptors && (p.needed[r] != nil || p.specOf(r, 0) != nil) {
			return diag.Errorf(diag.Limit, diag.Position{}, "%s has more than the limit of %d descriptors", r, limits.Descriptors)
		}
		if p.auto && p.needed[r] != nil && p.highest[r] == 0 && p.specOf(r, 0) == nil {
			if err := checkSeedable(r); err != nil {
				return err
			}
		}
		for i := 0; i < p.descriptors(r) && p.needed[r] != nil && !p.auto; i++ {
			if p.specOf(r, i) != nil || r.Kind == lockstep.PushConstants && p.pointersFill(r) {
				continue
			}
			what := r.String()
			if p.highest[r] > 0 {
				what = fmt.Sprintf("descriptor %d of %s", i, what)
			}
			err := usagef("nothing is bound to %s", what).WithHelp("add %s, or --auto", Flag(p.needed[r], r))
			missing.Diagnostics = append(missing.Diagnostics, err.Diagnostics...)
			break
		}
	}
	if len(missing.Diagnostics) > 0 {
		return missing
	}
	return nil
}

// pointersFill reports whether a block is nothing but addresses that are bound by name.
func (p *plan) pointersFill(r *lockstep.Resource) bool {
	for _, f := range r.Type.Fields {
		if p.specs[target{r, every, "." + f.Name}] == nil {
			return false
		}
	}
	return true
}

func (p *plan) bindResource(r *lockstep.Resource) error {
	if p.needed[r] == nil && p.highest[r] == 0 && p.specOf(r, 0) == nil {
		return nil
	}
	for i := range p.descriptors(r) {
		view := viewOf(r, p.specOf(r, i))
		v := &Value{Name: view.Label(), Writable: r.Writable && !p.spare[r], resource: view, descriptor: r, index: i}
		if view.IsArray {
			v.Name += fmt.Sprintf("[%d]", i)
		}
		if err := p.bindValue(v, p.specOf(r, i)); err != nil {
			return err
		}
	}
	return nil
}

// bindValue takes a nil spec to mean seeded data.
func (p *plan) bindValue(v *Value, sp *spec) (err error) {
	if sp == nil {
		v.seeded = [][2]int{{0, math.MaxInt}}
		if sp, err = parseSpec(Example(v.resource)); err != nil {
			return err
		}
		if p.grid.IsSpread() {
			p.grid.fit(sp.size)
		}
	}
	p.values = append(p.values, v)
	if sp.alias != "" {
		p.pending, p.aliasOf[v] = append(p.pending, v), sp.alias
		return nil
	}
	return p.makeValue(v, sp)
}

// bindAliases gives each value bound to @ID the bytes of that one.
func (p *plan) bindAliases() error {
	for _, v := range p.pending {
		found, err := p.Find(p.aliasOf[v])
		if err != nil {
			return err
		}
		original := cmp.Or(p.aliases[found[0]], found[0])
		_, isBlock := original.form.(*block)
		switch r := v.resource; {
		case len(found) > 1 || r.Kind == lockstep.SamplerResource || isBlock != r.Kind.IsBlock() || !isBlock && r.Image.Dim != original.resource.Image.Dim:
			return usagef("%s cannot share the memory of %s", v.Name, p.aliasOf[v])
		case isBlock && len(original.Bytes) < r.Type.Size:
			return usagef("%s needs %d bytes, and %s has %d", v.Name, r.Type.Size, original.Name, len(original.Bytes))
		case isBlock:
			v.form = blockOver(r.Type, len(original.Bytes))
		default:
			v.form, v.sampler = original.form, cmp.Or(original.sampler, defaultSampler())
		}
		v.Bytes, p.aliases[v] = original.Bytes, original
		original.Writable = original.Writable || v.Writable
	}
	p.pending = nil
	return nil
}

// blockOver gives a runtime array as many elements as size bytes hold.
func blockOver(t *lockstep.Type, size int) *block {
	if array, offset := t.RuntimeArray(); array != nil {
		return newBlock(t, (size-offset)/max(array.Stride, array.Elem.Size))
	}
	return newBlock(t, 0)
}
