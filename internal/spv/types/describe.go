package types

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// ArrayName names an array or vector type for a message, after the first member or variable that has it.
func ArrayName(x *spirv.Index, array spirv.ID) string {
	kind := "the array "
	if x.Def(array).Op == spirv.OpTypeVectorIdEXT {
		kind = "the vector "
	}
	holders := map[spirv.ID]bool{array: true} // it, arrays of it and pointers to those
	for i := x.Place(array); i < len(x.Module.Instructions); i++ {
		name := ""
		switch inst := &x.Module.Instructions[i]; inst.Op {
		case spirv.OpTypeArray, spirv.OpTypeRuntimeArray:
			holders[inst.Result] = holders[inst.Result] || holders[inst.ID(0)]
		case spirv.OpTypePointer:
			holders[inst.Result] = holders[inst.ID(1)]
		case spirv.OpTypeStruct:
			for member := range inst.Operands {
				if holders[inst.ID(member)] {
					name = cmp.Or(name, x.MemberName(inst.Result, member))
				}
			}
		case spirv.OpVariable:
			if holders[inst.Type] {
				name = x.Name(inst.Result)
			}
		}
		if name != "" {
			return kind + name
		}
	}
	return kind + nameOf(x, array)
}

// DescribeConstant spells an integer constant for a message, with the
// specialisation constants that decide it: "4, from N = 2 (id 0)".
func DescribeConstant(x *spirv.Index, id spirv.ID, bits func(spirv.ID) uint64) string {
	spell := func(id spirv.ID) string {
		if t := x.TypeDef(id); t.Op == spirv.OpTypeInt && t.Operands[1] != 0 && t.Operands[0] <= 64 {
			unused := 64 - t.Operands[0]
			return fmt.Sprint(int64(bits(id)<<unused) >> unused)
		}
		return fmt.Sprint(bits(id))
	}
	var causes []string
	seen := map[spirv.ID]bool{id: true}
	for queue := []spirv.ID{id}; len(queue) > 0; queue = queue[1:] {
		if specID, ok := x.Decoration(queue[0], spirv.DecorationSpecId); ok {
			causes = append(causes, fmt.Sprintf("%s = %s (id %d)", nameOf(x, queue[0]), spell(queue[0]), specID))
		}
		for _, operand := range x.Def(queue[0]).IDs(x) {
			if !seen[operand] {
				seen[operand], queue = true, append(queue, operand)
			}
		}
	}
	if causes == nil {
		return spell(id)
	}
	return spell(id) + ", from " + strings.Join(causes, " and ")
}

// nameOf returns the module's name for id, or else what its assembly called it, or else its number.
func nameOf(x *spirv.Index, id spirv.ID) string {
	symbol := ""
	for name, named := range x.Module.Symbols {
		if named == id {
			symbol = max(symbol, name) // "%1" and "%01" may be one id
		}
	}
	return cmp.Or(x.Name(id), symbol, id.String())
}
