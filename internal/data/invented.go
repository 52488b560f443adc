package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
)

// Input is a part of a value that --auto has made up: a scalar, an array or an image.
type Input struct {
	Name     string
	Resource *lockstep.Resource
	// Type is that of a scalar or an array, and nil for an image.
	Type *lockstep.Type
	// Size is the length of a runtime array, or the size of an image.
	Size []int

	id      string // empty for the push constants
	field   string // empty if it is all of its value
	options string // that an image needs
}

// IsScalar reports whether the input is one number.
func (in *Input) IsScalar() bool { return in.Type != nil && in.Type.IsScalar() }

// Generated returns the DATA of an array or an image, given a size and a generator
// without one, such as "random,max=3".
func (in *Input) Generated(generator string, size []int) string {
	name, _, _ := strings.Cut(generator, ",")
	if size == nil {
		return generator
	}
	return name + ":" + joinSizes(size) + generator[len(name):] + in.options
}

// Invented returns all that --auto has made up, and that a flag could bind instead.
func (s *Set) Invented() (inputs []Input) {
	for _, v := range s.values {
		id, named := s.idOf(v)
		if !named || v.seeded == nil || v.form == nil {
			continue
		}
		whole := Input{Name: v.resource.Label(), Resource: v.resource, id: id}
		if _, isImage := v.form.(*picture); isImage {
			sp, _ := parseSpec(Example(v.resource))
			_, options, _ := strings.Cut(Example(v.resource), ",")
			extent := v.extent()
			whole.Size, whole.options = extent[:len(sp.size)], strings.TrimSuffix(","+options, ",")
			inputs = append(inputs, whole)
		} else {
			inputs = v.appendInputs(inputs, whole, v.resource.Type, "", 0)
		}
	}
	return inputs
}

// idOf returns the ID that binds v. An array of descriptors is bound all at once, so only its first has one.
func (s *Set) idOf(v *Value) (id string, ok bool) {
	if v.resource.Kind == lockstep.PushConstants {
		return "", true
	}
	for _, id := range []string{v.resource.Name, v.resource.ID()} {
		found, _ := s.Find(id)
		if len(found) > 0 && found[0] == v && !strings.Contains(id, "=") {
			return id, !slices.ContainsFunc(found, func(other *Value) bool { return !slices.Equal(other.seeded, v.seeded) })
		}
	}
	return "", false
}

// appendInputs appends those in a part of v, which starts at its scalar first.
func (v *Value) appendInputs(inputs []Input, in Input, t *lockstep.Type, path string, first int) []Input {
	switch {
	case t.Kind == lockstep.KindStruct:
		for i, f := range t.Fields {
			inputs = v.appendInputs(inputs, in, f.Type, path+selector(t, i), first)
			first += f.Type.Scalars
		}
	case t.Kind == lockstep.KindVector && t.Len <= len(components):
		for i := range t.Len {
			inputs = v.appendInputs(inputs, in, t.Elem, path+components[i], first+i)
		}
	case t.Kind == lockstep.KindAddress:
	case slices.ContainsFunc(v.seeded, func(run [2]int) bool { return run[0] <= first && first+max(t.Scalars, 1) <= run[1] }):
		if in.Name, in.Type = in.Name+path, t; t != unwrapped(v.resource.Type) {
			in.field = strings.TrimPrefix(path, ".")
		}
		if t.Kind == lockstep.KindArray && t.Len == 0 {
			in.Size = []int{v.length()}
		}
		inputs = append(inputs, in)
	}
	return inputs
}

// With returns the request that also binds each input to its DATA, unless that is
// empty, and the flags that would add as much.
func (r Request) With(inputs []Input, data []string) (_ Request, flags []string) {
	r.Binds = slices.Clip(r.Binds)
	for len(inputs) > 0 {
		n := 1
		for n < len(inputs) && inputs[n].id == inputs[0].id {
			n++
		}
		switch id, text := inputs[0].id, joinInputs(inputs[:n], data[:n]); {
		case text == "":
		case id == "":
			_ = r.AddPush(text) // which never fails
			flags = append(flags, "--push", text)
		default:
			r.Binds, flags = append(r.Binds, id+"="+text), append(flags, "--bind", id+"="+text)
		}
		inputs, data = inputs[n:], data[n:]
	}
	return r, flags
}

// joinInputs returns the DATA of one value.
func joinInputs(inputs []Input, data []string) string {
	var fields []string
	for i, in := range inputs {
		text := data[i]
		if in.field == "" {
			return text
		}
		if text == "" && fields != nil && in.Size != nil && in.Size[0] != autoLength {
			text = in.Generated("random", in.Size) // or it would lose its length
		}
		if text != "" {
			fields = append(fields, fmt.Sprint(in.field, "=", text))
		}
	}
	return strings.Join(fields, ",")
}
