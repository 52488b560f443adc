package main

import (
	"fmt"
	"slices"
	"strings"
)

// The tables are arrays and slices of constants, which the linker lays out:
// a program pays nothing for them when it starts.
func writeTables(w *output, r *registry) {
	w.line("var opTable = [...]OpInfo{")
	for _, inst := range r.core.Instructions {
		w.line("{%s},", instructionFields(inst, ", Class: "+className(inst.Class)))
	}
	w.line("}\n\n// opIndex holds one more than each opcode's place in opTable.\nvar opIndex = [...]uint16{")
	for i, inst := range r.core.Instructions {
		w.line("%s: %d,", inst.Name, i+1)
	}
	w.line("}\n\nvar opNames = %s", instructionNames(r.core.Instructions))

	w.line("\nvar kindTable = [...]kindInfo{")
	for _, k := range r.kinds() {
		writeKind(w, k)
	}
	w.line("}\n\nvar setTable = [...]setInfo{\nSetUnknown: {name: \"unknown\"},\nSetNonSemantic: {name: \"NonSemantic.\"},")
	for _, set := range r.sets {
		w.line("Set%s: {name: %q, ops: []OpInfo{", set.ident, set.importName)
		for _, inst := range set.Instructions {
			w.line("{%s},", instructionFields(inst, ""))
		}
		w.line("}, names: %s},", instructionNames(set.Instructions))
	}
	w.line("}\n\nvar generatorNames = [...]string{")
	for _, g := range r.generators {
		w.line("%d: %q,", g.ID, strings.TrimSpace(g.Vendor+" "+g.Tool))
	}
	w.line("}")
}

func writeKind(w *output, k operandKind) {
	if len(k.Enumerants) == 0 {
		w.line("%s: {name: %q},", kindName(k.Kind), k.Kind)
		return
	}
	var names []named
	w.line("%s: {name: %q, mask: %t, values: []Enumerant{", kindName(k.Kind), k.Kind, k.Category == "BitEnum")
	for _, e := range k.Enumerants {
		w.line("{Name: %q, Value: %d%s%s},", e.Name, e.Value, operandsField("Parameters", e.Parameters), e.field())
		names = appendNames(names, e.Name, e.Aliases, uint32(e.Value))
	}
	w.line("}, names: %s},", nameTable(names))
}

func instructionFields(inst instruction, class string) string {
	s := fmt.Sprintf("Name: %q, Opcode: %d%s", inst.Name, inst.Opcode, class)
	operands := inst.Operands
	if len(operands) > 0 && operands[0].Kind == "IdResultType" {
		s, operands = s+", HasType: true", operands[1:]
	}
	if len(operands) > 0 && operands[0].Kind == "IdResult" {
		s, operands = s+", HasResult: true", operands[1:]
	}
	if i := slices.IndexFunc(operands, func(o operand) bool { return o.Kind == "LiteralExtInstInteger" }); i >= 0 {
		operands = operands[:i+1] // the set's grammar gives the rest
	}
	return s + idRunField(operands) + operandsField("Operands", operands) + inst.field()
}

// idRunField gives the numbers of operand words at which all are ids, if there are any.
func idRunField(operands []operand) string {
	least, most := 0, 0
	for _, o := range operands {
		if o.Quantifier == "" {
			least++
		}
	}
	for _, o := range operands {
		if !strings.HasPrefix(o.Kind, "Id") {
			break
		}
		if most++; o.Quantifier == "*" {
			most = 0xffff
			break
		}
	}
	if most < least {
		return ""
	}
	return fmt.Sprintf(", idRun: idRun{%d, %d}", least, most-least+1)
}

func operandsField(field string, operands []operand) string {
	if len(operands) == 0 {
		return ""
	}
	parts := make([]string, len(operands))
	for i, o := range operands {
		quantifier := map[string]string{"": "Once", "?": "Optional", "*": "Repeated"}[o.Quantifier]
		name, _, _ := strings.Cut(strings.ReplaceAll(o.Name, "'", ""), ",")
		name = strings.TrimSuffix(strings.TrimSuffix(name, " 0"), "<<")
		parts[i] = fmt.Sprintf("{%s, %s, %q}", kindName(o.Kind), quantifier, name)
	}
	return fmt.Sprintf(", %s: []OperandInfo{%s}", field, strings.Join(parts, ", "))
}

func (r requirements) field() string {
	var parts []string
	if r.Version != "" && r.Version != "1.0" {
		parts = append(parts, "Version: Version"+strings.ReplaceAll(r.Version, ".", "_"))
	}
	if r.LastVersion != "" {
		parts = append(parts, "LastVersion: Version"+strings.ReplaceAll(r.LastVersion, ".", "_"))
	}
	if len(r.Capabilities) > 0 {
		parts = append(parts, "Capabilities: []Capability{Capability"+strings.Join(r.Capabilities, ", Capability")+"}")
	}
	if len(r.Extensions) > 0 {
		parts = append(parts, fmt.Sprintf("Extensions: %#v", r.Extensions))
	}
	if len(parts) == 0 {
		return ""
	}
	return ", Requirements: Requirements{" + strings.Join(parts, ", ") + "}"
}

type named struct {
	name  string
	value uint32
}

func appendNames(names []named, name string, aliases []string, value uint32) []named {
	for _, n := range append([]string{name}, aliases...) {
		names = append(names, named{n, value})
	}
	return names
}

func instructionNames(instructions []instruction) string {
	var names []named
	for _, inst := range instructions {
		names = appendNames(names, inst.Name, inst.Aliases, inst.Opcode)
	}
	return nameTable(names)
}

// nameTable returns a literal that is sorted for binary search.
func nameTable(names []named) string {
	slices.SortFunc(names, func(a, b named) int { return strings.Compare(a.name, b.name) })
	var b strings.Builder
	b.WriteString("nameTable{\n")
	for _, n := range names {
		fmt.Fprintf(&b, "{%q, %d},\n", n.name, n.value)
	}
	return b.String() + "}"
}
