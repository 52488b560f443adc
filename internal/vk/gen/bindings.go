package main

import (
	"go/token"
	"maps"
	"slices"
	"strings"
)

// bindings is the selection of the registry that gets emitted.
type bindings struct {
	*registry
	constants []string // by their names in Go
	functions []*command
	used      map[string]bool // structs and handles
}

func newBindings(r *registry, names []string) *bindings {
	b := &bindings{registry: r, used: map[string]bool{}}
	for _, name := range names {
		if c := r.commands["vk"+name]; c != nil {
			b.functions = append(b.functions, c)
			for _, p := range c.Params {
				b.use(p.Type)
			}
		} else if r.types["Vk"+name] != nil {
			b.use("Vk" + name)
		} else if _, ok := r.enums[fold("VK"+name)]; ok {
			b.constants = append(b.constants, name)
		}
	}
	return b
}

// allocator is the type of a parameter that is always null, and so left out.
const allocator = "VkAllocationCallbacks"

func (b *bindings) use(name string) {
	name = b.canonical(name)
	t := b.types[name]
	if t == nil || name == allocator || b.used[name] || t.Category != "struct" && t.Category != "handle" {
		return
	}
	b.used[name] = true
	for _, m := range t.Members {
		b.use(m.Type)
	}
}

// baseType returns the Go type for a C one. Enumerations and flags are plain numbers.
func (b *bindings) baseType(name string) string {
	name = b.canonical(name)
	switch t := b.types[name]; {
	case t.Category == "union": // of those that compute needs, each is a clear value
		return "[4]uint32"
	case b.used[name] || name == "VkResult":
		return strings.TrimPrefix(name, "Vk")
	case t.Category == "enum":
		return "uint32"
	case t.Category == "bitmask" || t.Category == "basetype":
		return b.baseType(t.Base)
	}
	return strings.NewReplacer("size_t", "uintptr", "_t", "", "char", "byte", "float", "float32").Replace(name)
}

func (b *bindings) goType(d declaration) string {
	name := strings.Repeat("*", strings.Count(d.Text, "*")) + b.baseType(d.Type)
	name = strings.Replace(name, "*void", "unsafe.Pointer", 1)
	if _, size, isArray := strings.Cut(d.Text, "["); isArray {
		if size, _, _ = strings.Cut(size, "]"); size == "" {
			size = b.value(d.Size)
		}
		name = "[" + size + "]" + name
	}
	return name
}

func (b *bindings) writeTypes(w *output) {
	w.line("import (\n\"structs\"\n\"unsafe\"\n)\n\nconst (")
	for _, name := range b.constants {
		w.line("%s = %s", name, b.value("VK"+name))
	}
	w.line(")")
	for _, name := range slices.Sorted(maps.Keys(b.used)) {
		t := b.types[name]
		if t.Category == "handle" {
			w.line("\ntype %s uintptr", b.baseType(name))
			continue
		}
		w.line("\ntype %s struct {\n_ structs.HostLayout", b.baseType(name))
		for _, m := range t.Members {
			w.line("%s %s", strings.ToUpper(m.Name[:1])+m.Name[1:], b.goType(m))
		}
		w.line("}")
		if t.Extends != "" {
			w.line("\nfunc (*%s) structureType() uint32 { return %s }", b.baseType(name), b.value(t.Members[0].Values))
		}
	}
}

func (b *bindings) writeCommands(w *output) {
	w.line("import (\n\"unsafe\"\n\n\"github.com/ebitengine/purego\"\n)\n\nvar commandNames = [...]string{")
	for _, c := range b.functions {
		w.line("%q,", c.Proto.Name)
	}
	w.line("}")
	for i, c := range b.functions {
		b.writeCommand(w, i, c)
	}
}

func (b *bindings) writeCommand(w *output, index int, c *command) {
	var params, args []string
	var body output
	for _, p := range c.Params {
		if token.IsKeyword(p.Name) {
			p.Name += "_"
		}
		switch {
		case p.Type == allocator:
			args = append(args, "0")
			continue
		case p.isPointer() && b.goType(p) != "unsafe.Pointer":
			args = append(args, "uintptr(unsafe.Pointer("+p.Name+"))")
		default:
			args = append(args, "uintptr("+p.Name+")")
		}
		params = append(params, p.Name+" "+b.goType(p))
		if members := b.types[p.Type].Members; len(members) > 0 && members[0].Values != "" && p.Len == "" {
			body.line("%s.SType = %s", p.Name, b.value(members[0].Values))
		}
	}
	result, assign := "", ""
	if c.Proto.Type != "void" {
		result, assign = b.goType(c.Proto), "r, _, _ := "
	}
	w.line("\nfunc %s(%s) %s {", c.Proto.Name[len("vk"):], strings.Join(params, ", "), result)
	w.line("%s%spurego.SyscallN(commands[%d], %s)", body.String(), assign, index, strings.Join(args, ", "))
	if result != "" {
		w.line("return %s(r)", result)
	}
	w.line("}")
}

func (b *bindings) writeLayoutTest(w *output) {
	w.line("import \"reflect\"\n\nconst headerVersion = %s\n\nvar allStructs = []reflect.Type{", lastWord(b.types["VK_HEADER_VERSION"].Text))
	for _, name := range slices.Sorted(maps.Keys(b.used)) {
		if b.types[name].Category == "struct" {
			w.line("reflect.TypeFor[%s](),", b.baseType(name))
		}
	}
	w.line("}\n\n// capitalised has the members whose names start with a capital in C too.\nvar capitalised = map[string]bool{")
	for _, name := range slices.Sorted(maps.Keys(b.used)) {
		for _, m := range b.types[name].Members {
			if token.IsExported(m.Name) {
				w.line("%q: true,", b.baseType(name)+"."+m.Name)
			}
		}
	}
	w.line("}\n\nvar allConstants = map[string]float64{")
	for _, name := range b.constants {
		// The flags of 64 bits are variables in C, which a static assertion cannot read.
		if c := b.enums[fold("VK"+name)].Name; !strings.Contains(c, "_2_") {
			w.line("%q: %s,", c, name)
		}
	}
	w.line("}")
}

func lastWord(s string) string {
	words := strings.Fields(s)
	return words[len(words)-1]
}
