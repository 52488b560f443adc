package data

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
)

// part is the form of an element of a value, or of a range of them.
type part struct {
	whole form
	typ   *lockstep.Type
	first int // its first scalar in the whole
	start int // the index of the first element of a range
}

func (p *part) tree() *lockstep.Type                    { return p.typ }
func (p *part) dense() *lockstep.Type                   { return nil }
func (p *part) typeOf(i int) *lockstep.Type             { return p.whole.typeOf(p.first + i) }
func (p *part) get(bytes []byte, i int) scalar          { return p.whole.get(bytes, p.first+i) }
func (p *part) set(bytes []byte, i int, s scalar) error { return p.whole.set(bytes, p.first+i, s) }
func (p *part) path(i int) string                       { return p.whole.path(p.first + i) }

// Select is Find, but also takes a part of a value: "a[3].x", the range "a[8:16]", or the texel "image[x,y]".
func (s *Set) Select(id string) ([]*Value, error) {
	values, missing := s.Find(id)
	for name := id; missing != nil && strings.ContainsAny(name, ".["); {
		name = name[:strings.LastIndexAny(name, ".[")]
		if whole, err := s.Find(name); err == nil && len(whole) == 1 {
			v, err := whole[0].part(name, strings.ReplaceAll(id[len(name):], " ", ""))
			return []*Value{v}, err
		}
	}
	return values, missing
}

// part follows a path from the start of v, which the user has given a name.
func (v *Value) part(name, path string) (*Value, error) {
	selected, p := *v, &part{whole: v.form, typ: v.form.tree()}
	selected.Name, selected.form = name+path, p
	if indices, rest, ok := strings.Cut(path, "]"); ok && path[0] == '[' && strings.Contains(indices, ",") {
		slowestFirst := strings.Split(indices[1:], ",")
		slices.Reverse(slowestFirst)
		path = "[" + strings.Join(slowestFirst, "][") + "]" + rest
	}
	for path != "" {
		if path[0] == '[' {
			p.typ = unwrapped(p.typ)
		}
		t := p.typ
		i, rest, ok := step(t, path)
		selector, after, _ := strings.Cut(path, "]")
		switch {
		case ok:
			p.first += firstScalar(t, i)
			p.typ, _ = partOf(t, 0, i)
		case path[0] != '[' || t.Elem == nil:
			return nil, usagef("there is no %s: the type of %s is %s", selected.Name, name, t)
		case strings.Contains(selector, ":") && after != "":
			return nil, usagef("there is no %s: nothing can follow a range", selected.Name)
		case !p.narrow(path):
			return nil, usagef("there is no %s: the elements of %s go from 0 to %d", selected.Name, name, t.Len-1).
				WithHelp("a range is FIRST:END, and stops before END")
		}
		name, path = name+path[:len(path)-len(rest)], rest
	}
	return &selected, nil
}

// narrow keeps the elements of a range such as "[8:16]", either end of which may be left out.
func (p *part) narrow(path string) bool {
	inside, closed := strings.CutSuffix(path[1:], "]")
	from, to, isRange := strings.Cut(inside, ":")
	bounds, t := [2]int{0, p.typ.Len}, p.typ
	for i, text := range []string{from, to} {
		if n, err := parseCount(text); err == nil {
			bounds[i] = n
		} else if text != "" {
			return false
		}
	}
	if !closed || !isRange || bounds[0] >= bounds[1] || bounds[1] > t.Len {
		return false
	}
	p.start, p.first = bounds[0], p.first+bounds[0]*t.Elem.Scalars
	p.typ = lockstep.RepeatedType(lockstep.KindArray, t.Elem, bounds[1]-bounds[0], t.Stride)
	return true
}
