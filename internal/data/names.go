package data

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// target is what an ID names.
type target struct {
	resource *lockstep.Resource
	index    int    // of a descriptor, or every
	path     string // to a device address inside the resource, if not empty
}

const every = -1

// resolve reads SET:BINDING or a name, then perhaps [INDEX], then perhaps a
// path such as .next or [2].data.
func (s *Set) resolve(id string) (target, error) {
	name, t := id, target{index: every}
	matches := s.named(name)
	// Names may hold dots and brackets themselves, so the longest wins.
	for len(matches) == 0 && strings.ContainsAny(name, ".[") {
		name = name[:strings.LastIndexAny(name, ".[")]
		matches = s.named(name)
	}
	switch {
	case len(matches) == 0:
		return t, s.errUnknown(id)
	case len(matches) > 1:
		return t, usagef("%q names both %s and %s", name, matches[0], matches[1]).WithHelp("use SET:BINDING")
	}
	t.resource, t.path = matches[0], id[len(name):]
	if digits, rest, ok := strings.Cut(t.path, "]"); ok && t.resource.IsArray && t.path[0] == '[' {
		index, err := parseCount(digits[1:])
		if err != nil || index >= descriptorLimit(t.resource) {
			return t, usagef("%s has no descriptor %s]", t.resource, digits)
		}
		t.index, t.path = index, rest
	}
	return t, nil
}

// named tries each way of naming in turn: the place, the variable, its block,
// and the only member of its block, which is all that GLSL's code need mention.
func (s *Set) named(name string) []*lockstep.Resource {
	for _, matches := range []func(*lockstep.Resource) bool{
		func(r *lockstep.Resource) bool { return r.Kind != lockstep.PushConstants && r.ID() == name },
		func(r *lockstep.Resource) bool { return r.Name == name },
		func(r *lockstep.Resource) bool {
			return slices.Contains(r.Aliases, name) || r.Kind == lockstep.PushConstants && name == "push"
		},
		func(r *lockstep.Resource) bool { return hasOnlyMember(r, name) },
	} {
		found := slices.DeleteFunc(slices.Clone(s.resources), func(r *lockstep.Resource) bool { return !matches(r) })
		if len(found) > 1 && s.spare[found[1]] { // which come last
			found = found[:1]
		}
		if len(found) > 0 && name != "" {
			return found
		}
	}
	return nil
}

func hasOnlyMember(r *lockstep.Resource, name string) bool {
	return r.Type != nil && len(r.Type.Fields) == 1 && r.Type.Fields[0].Name == name
}

func (s *Set) errUnknown(id string) *diag.Error {
	const most = 12
	err := usagef("the shader has no resource %q", id)
	var known []string
	for _, r := range s.resources[:min(len(s.resources), most)] {
		known = append(known, r.String())
	}
	if len(known) > 0 {
		err.WithHelp("it has %s", strings.Join(known, ", "))
	}
	return err
}

func isPlace(id string) bool {
	set, binding, _ := strings.Cut(id, ":")
	return isDigits(set) && isDigits(binding)
}

// Find returns the value with an ID, or all those of an array of descriptors.
func (s *Set) Find(id string) ([]*Value, error) {
	t, err := s.resolve(id)
	if err != nil {
		return nil, err
	}
	var found []*Value
	for _, v := range s.values {
		root := v
		for root.from != nil {
			root = root.from
		}
		if root.descriptor == t.resource && (t.index == every || t.index == root.index) && v.Name == root.Name+t.path && v.form != nil {
			found = append(found, v)
		}
	}
	if len(found) == 0 {
		return nil, usagef("no data is bound to %s", id)
	}
	return found, nil
}

// step follows the start of a path into t, by one field, element or component, and returns its index.
func step(t *lockstep.Type, path string) (index int, rest string, ok bool) {
	for i := range t.Fields {
		if rest, ok := strings.CutPrefix(path, selector(t, i)); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return i, rest, true
		}
	}
	if i := slices.Index(components, path); i >= 0 && t.Kind == lockstep.KindVector && i < t.Len {
		return i, "", true
	}
	if digits, rest, ok := strings.Cut(path, "]"); ok && path[0] == '[' {
		if i, err := strconv.Atoi(digits[1:]); err == nil && i >= 0 && i < t.Len {
			return i, rest, true
		}
	}
	return 0, "", false
}

var components = []string{".x", ".y", ".z", ".w"}

// Flag returns the flag that binds a resource of a shader to example data,
// quoted for a shell. It uses the name only if that is plain and means nothing else.
func Flag(shader *lockstep.Interface, r *lockstep.Resource) string {
	if r.Kind == lockstep.PushConstants {
		return "--push " + Example(r)
	}
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	id := r.Name
	shared := func(other lockstep.Resource) bool { return other.Name == id && other.ID() != r.ID() }
	if id == "" || strings.Trim(id, plain) != "" || slices.ContainsFunc(shader.Resources, shared) || shader.Push != nil && shader.Push.Name == id {
		id = r.ID()
	}
	return "--bind " + id + "=" + Example(r)
}
