package debug

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
)

// scope gives names their meaning.
type scope struct {
	*Kernel
	locals []Object
	memory func(Object) memory // nil before the dispatch runs
}

// Shared returns the resources and the workgroup variables.
func (k *Kernel) Shared() (resources, workgroup []Object) {
	add := func(list *[]Object, space ir.Space, region ir.RegionID) {
		if o := k.objectAt(0, space, region); o.layout != nil || o.image.Format != 0 {
			*list = append(*list, o.unwrapped())
		}
	}
	for _, b := range k.Bindings {
		for i := range ir.RegionID(b.Count) {
			add(&resources, ir.Buffer, b.Region+i)
		}
	}
	add(&resources, ir.Buffer, k.PushConstants)
	for id, region := range k.Func.Regions {
		if region.Space == ir.Workgroup {
			add(&workgroup, ir.Workgroup, ir.RegionID(id))
		}
	}
	return resources, workgroup
}

func (s *scope) lookUp(name string) (Object, error) {
	const mostListed = 12
	for _, o := range slices.Backward(s.locals) {
		if o.Name == name {
			return o, nil
		}
	}
	resources, workgroup := s.Shared()
	var names []string
	all := slices.Concat(resources, workgroup)
	for _, o := range all {
		if o.Name == name {
			return o, nil
		}
		if block := s.objectAt(0, o.space, o.region); block.Name == name {
			return block, nil
		}
		names = append(names, o.Name)
	}
	for _, o := range all {
		if member, err := o.member(name); err == nil && o.layout.Type.Kind == types.Struct {
			return member, nil
		}
	}
	for _, b := range s.Bindings {
		if o := s.objectAt(0, ir.Buffer, b.Region); fmt.Sprintf("%d:%d", b.Set, b.Binding) == name && (o.layout != nil || o.image.Format != 0) {
			return o, nil
		}
	}
	return Object{}, usagef("nothing here is called %q", name).WithHelp("the entry point uses %s", strings.Join(names[:min(len(names), mostListed)], ", "))
}

// object returns what x names.
func (s *scope) object(x *Expression) (Object, error) {
	switch x.op {
	case "name":
		return s.lookUp(x.text)
	case ".", "[":
	default:
		return Object{}, usagef("expected an element, such as values[3]")
	}
	var indices []float64
	for _, arg := range x.args[1:] {
		n, err := s.number(arg)
		if err != nil {
			return Object{}, err
		}
		indices = append(indices, n.value)
	}
	o, err := s.object(x.args[0])
	switch {
	case err != nil && x.op == "[" && x.args[0].op == "name": // each of an array of descriptors has a name of its own
		if element, missing := s.lookUp(fmt.Sprint(x.args[0].text, indices)); missing == nil {
			return element, nil
		}
		return o, err
	case err != nil:
		return o, err
	case x.op == ".":
		return o.member(x.text)
	case o.layout == nil && !o.isTexel:
		return o.texel(indices)
	}
	for _, i := range indices {
		for o.layout != nil && len(o.layout.Fields) == 1 {
			o = o.Child(0)
		}
		switch at := formatFloat(i, 64); {
		case o.Len() == 0 || o.layout.Type.Kind == types.Struct:
			return o, usagef("there is no %s[%s]: %[1]s has no elements", o.Name, at)
		case i < 0 || i >= float64(o.Len()) || i != math.Trunc(i):
			return o, usagef("there is no %s[%s]: its elements go from 0 to %d", o.Name, at, o.Len()-1)
		}
		o = o.Child(int(i))
	}
	return o, nil
}

func (o Object) member(name string) (Object, error) {
	if o.layout == nil {
		return o, usagef("%s has no members", o.Name)
	}
	t := o.layout.Type
	var names []string
	for i, m := range t.Members {
		if m.Name == name || strconv.Itoa(i) == name {
			return o.Child(i), nil
		}
		names = append(names, m.Name)
	}
	if i := strings.Index("xyzwrgba", name); t.Kind == types.Vector && len(name) == 1 && i >= 0 && i%4 < t.Len {
		return o.Child(i % 4), nil
	}
	err := usagef("%s has no member %q", o.Name, name)
	if names != nil {
		err.WithHelp("it has %s", strings.Join(names, ", "))
	}
	return o, err
}

// texel takes the coordinates that Object.axes lists. Those left out are zero.
func (o Object) texel(at []float64) (Object, error) {
	var p texel.Place
	axes := o.axes(&p)
	if len(at) == len(axes) && o.image.Levels > 1 && at[len(at)-1] >= 0 {
		p.Level = uint32(min(at[len(at)-1], float64(o.image.Levels-1)))
		axes = o.axes(&p)
	}
	var ranges []string
	inside := true
	for i, a := range axes {
		if ranges = append(ranges, fmt.Sprintf("%s from 0 to %d", a.name, a.count-1)); i < len(at) {
			inside = inside && at[i] >= 0 && at[i] < float64(a.count)
			*a.at = uint32(max(0, min(at[i], math.MaxInt32)))
		}
	}
	if !inside || len(at) > len(axes) && slices.ContainsFunc(at[len(axes):], func(x float64) bool { return x != 0 }) {
		return o, usagef("%s has no such texel: it has %s", o.Name, strings.Join(ranges, ", "))
	}
	return o.texelAt(uint64(o.image.Offset(p))), nil
}

// FindElement is Find for what has one value, which an array or an image has not.
func (k *Kernel) FindElement(text string) (Object, error) {
	o, err := k.Find(text)
	if o = o.unwrapped(); err == nil && o.IsArray() && !o.isTexel {
		err = usagef("%s has %d elements: name one, as in %s", o.Name, o.Len(), o.Child(0).Name)
	}
	return o, err
}

// Find returns the part of a resource or of workgroup memory that text names.
func (k *Kernel) Find(text string) (Object, error) {
	x, err := Parse(text)
	if err != nil {
		return Object{}, err
	}
	return (&scope{Kernel: k}).object(x)
}
