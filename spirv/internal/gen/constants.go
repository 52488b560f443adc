package main

import "fmt"

func writeConstants(w *output, r *registry) {
	w.line("// The opcodes.\nconst (")
	for _, inst := range r.core.Instructions {
		for _, name := range append([]string{inst.Name}, inst.Aliases...) {
			w.line("%s Op = %d", name, inst.Opcode)
		}
	}
	w.line(")\n\n// The classes of instruction.\nconst (\n_ Class = iota")
	for _, class := range r.classes() {
		w.line("%s", class)
	}
	w.line(")\n\n// The kinds of operand.\nconst (\n_ OperandKind = iota")
	for _, k := range r.kinds() {
		w.line("%s", kindName(k.Kind))
	}
	w.line(")\n\n// The extended instruction sets.\nconst (\nSetUnknown ExtSet = iota")
	w.line("SetNonSemantic // any other set whose name begins with \"NonSemantic.\"")
	for _, set := range r.sets {
		w.line("Set%s // %s", set.ident, set.importName)
	}
	w.line(")")
	for _, k := range r.core.Kinds {
		if len(k.Enumerants) > 0 {
			writeEnum(w, k)
		}
	}
	for _, set := range r.sets {
		if set.goType != "" {
			writeSetConstants(w, set)
		}
	}
}

func writeEnum(w *output, k operandKind) {
	what, verb := "an enumeration", "%d"
	if k.Category == "BitEnum" {
		what, verb = "a mask", "%#x"
	}
	w.line("\n// %s is %s of the SPIR-V specification.\ntype %[1]s uint32\n", k.Kind, what)
	w.line("// The values of %s.\nconst (", k.Kind)
	for _, e := range k.Enumerants {
		for _, name := range append([]string{e.Name}, e.Aliases...) {
			w.line("%s%s %[1]s = %[3]s", k.Kind, name, fmt.Sprintf(verb, e.Value))
		}
	}
	w.line(")\n\n// String returns the value as assembly spells it.")
	w.line("func (v %s) String() string { return %s.Format(uint32(v)) }", k.Kind, kindName(k.Kind))
}

func writeSetConstants(w *output, set extSet) {
	w.line("\n// %s is an instruction of [Set%s].\ntype %[1]s uint32\n", set.goType, set.ident)
	w.line("// The values of %s.\nconst (", set.goType)
	for _, inst := range set.Instructions {
		w.line("%s%s %s = %d", set.prefix, inst.Name, set.goType, inst.Opcode)
	}
	w.line(")\n\n// String returns the instruction's name.")
	w.line("func (v %s) String() string { return Set%s.Format(uint32(v)) }", set.goType, set.ident)
}
