package sksl

import "strings"

// Overload is one overload of an intrinsic that works on numbers alone.
type Overload struct {
	Name, Result string
	Params       []string // with "out " before the type where it applies
}

// Overloads lists them all.
func Overloads() (all []Overload) {
	var c compiler
	for _, in := range intrinsics {
		if strings.ContainsAny(in.pattern, "Asxv") || in.name == "workgroupUniformLoad" {
			continue
		}
		in.each(func(t typ) {
			o := Overload{Name: in.name, Result: c.instantiate(in.pattern[0], t, t).String()}
			for _, letter := range []byte(in.pattern[1:]) {
				if p := c.instantiate(letter, t, t); p.qualifiers == qualifierOut {
					o.Params = append(o.Params, "out "+p.String())
				} else {
					o.Params = append(o.Params, p.String())
				}
			}
			all = append(all, o)
		})
	}
	return all
}
