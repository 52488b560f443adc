package main

import (
	"fmt"
	"slices"
	"strings"
)

// writeC emits a function for each entry, which packs its arguments into 64-bit
// words. That needs only the width of each, and so none of Vulkan's headers.
func (e *entries) writeC(w *output) {
	w.line("#include \"record.h\"")
	shapes := shapes{entries: e, w: w, written: map[string]bool{}}
	for number, c := range e.list {
		if c.ignored() {
			continue
		}
		var params, args []string
		for _, p := range c.Params {
			if p.isPointer() || strings.Contains(p.Text, "[") {
				params, args = append(params, "const void *"+p.Name), append(args, "(uintptr_t)"+p.Name)
			} else {
				size, _ := e.layout(p)
				params, args = append(params, fmt.Sprintf("uint%d_t %s", 8*size, p.Name)), append(args, p.Name)
			}
		}
		call := fmt.Sprintf("enter(%d, args)", number)
		switch {
		case c.Proto.Type == "VkResult" && mayRunShaders(c):
			call = fmt.Sprintf("enter_for_long(%d, args)", number)
		case c.implemented && strings.HasPrefix(c.Name, "vkCmd") && e.copyable(c.Params):
			call = fmt.Sprintf("record(%d, args, &%s)", number, shapes.ofArguments(c))
		}
		result := "void"
		if c.Proto.Type != "void" {
			size, _ := e.layout(c.Proto)
			result, call = fmt.Sprintf("uint%d_t", 8*size), fmt.Sprintf("return (uint%d_t)%s", 8*size, call)
		}
		w.line("\nstatic %s %s(%s) {", result, c.Name, strings.Join(params, ", "))
		w.line("\tconst uint64_t args[] = {%s};\n\t%s;\n}", strings.Join(args, ", "), call)
	}
	w.line("\nstatic void ignore(void) {}\n\nconst function entry_points[] = {")
	for _, c := range e.list {
		if c.ignored() {
			w.line("\tignore, // %s", c.Name)
		} else {
			w.line("\t(function)%s,", c.Name)
		}
	}
	w.line("};")
}

// mayRunShaders reports whether the command submits, waits or ends a wait.
func mayRunShaders(c *entry) bool {
	return slices.ContainsFunc([]string{"Submit", "Wait", "SignalSemaphore", "SetEvent", "QueryPoolResults"},
		func(word string) bool { return strings.Contains(c.Name, word) })
}

// layout returns the size and alignment of a member or parameter, on a 64-bit platform.
func (b *bindings) layout(d declaration) (size, align int) {
	goType, count := b.goType(d), 1
	fmt.Sscanf(goType, "[%d]", &count)
	switch t := b.types[b.canonical(d.Type)]; {
	case d.isPointer() || t.Category == "handle" || strings.HasSuffix(goType, "64") || goType == "uintptr":
		return 8 * count, 8
	case t.Category == "struct":
		offsets, align := b.offsets(t.Members)
		return offsets[len(t.Members)] * count, align
	}
	return 4 * count, 4 // commands that are recorded have nothing narrower
}

// offsets returns where each member of a structure starts, and then its size.
func (b *bindings) offsets(members []declaration) (offsets []int, align int) {
	end := 0
	for _, m := range members {
		size, a := b.layout(m)
		start := (end + a - 1) &^ (a - 1)
		offsets, end, align = append(offsets, start), start+size, max(align, a)
	}
	return append(offsets, (end+align-1)&^(align-1)), align
}

// copyable reports whether the registry says enough to copy all that some members
// or parameters point to, chains aside.
func (b *bindings) copyable(all []declaration) bool {
	for _, d := range all {
		counted := slices.ContainsFunc(all, func(count declaration) bool { return count.Name == d.Len })
		if d.Name == "pNext" {
			continue
		}
		if d.isPointer() && (d.Unsure != "" || !counted && (d.Len != "" || d.Type == "void")) || !b.copyable(b.types[b.canonical(d.Type)].Members) {
			return false
		}
	}
	return true
}

// shapes emits the tables by which record copies arguments.
type shapes struct {
	*entries
	w       *output
	written map[string]bool
}

func (s *shapes) ofArguments(c *entry) string {
	offsets := make([]int, len(c.Params)+1)
	for i := range offsets {
		offsets[i] = 8 * i
	}
	return s.write(c.Name, c.Params, offsets)
}

func (s *shapes) ofElement(d declaration) string {
	if t := s.types[s.canonical(d.Type)]; t.Category == "struct" {
		offsets, _ := s.offsets(t.Members)
		return s.write(t.Name, t.Members, offsets)
	}
	size, _ := s.layout(declaration{Type: d.Type})
	if d.Type == "void" {
		size = 1
	}
	return s.write(fmt.Sprint("bytes", size), nil, []int{size})
}

func (s *shapes) write(name string, members []declaration, offsets []int) string {
	name += "_shape"
	if s.written[name] {
		return name
	}
	s.written[name] = true
	var pointers []string
	for i, m := range members {
		count := "SINGLE"
		if j := slices.IndexFunc(members, func(d declaration) bool { return d.Name == m.Len }); j >= 0 {
			count = fmt.Sprint(offsets[j])
		}
		if m.Name == "pNext" {
			pointers = append(pointers, fmt.Sprintf("{%d, SINGLE, 0}", offsets[i]))
		} else if m.isPointer() {
			pointers = append(pointers, fmt.Sprintf("{%d, %s, &%s}", offsets[i], count, s.ofElement(m)))
		}
	}
	fields := fmt.Sprint(offsets[len(members)], ", ", len(pointers))
	if pointers != nil {
		fields += ", {" + strings.Join(pointers, ", ") + "}"
	}
	s.w.line("\nstatic const struct shape %s = {%s};", name, fields)
	return name
}
