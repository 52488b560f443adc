package spirv

import (
	"strconv"
	"strings"
)

// friendlyNames gives ids the names that spirv-dis gives them. The first
// suggestion for an id stands, and a name that is taken gets a suffix.
type friendlyNames struct {
	byID idTable[string]
	// taken holds the next suffix to try for each name in use, other than the
	// numbers of ids that go by their number.
	taken map[string]int
	// numerals is set once a name in taken could be such a number.
	numerals bool
}

const (
	// numbered stands for the name of an id that goes by its own number.
	numbered = "#"
	// longestPart bounds the names that go into the names of other types, which
	// would otherwise double with each level of nesting.
	longestPart = 4096
)

func newFriendlyNames(m *Module) friendlyNames {
	return friendlyNames{byID: newIDTable[string](m), taken: map[string]int{}}
}

// adopt takes the names of assembly text. Where preserved numbers give an id
// several spellings, the least wins.
func (n *friendlyNames) adopt(symbols map[string]ID) {
	for symbol, id := range symbols {
		if name := n.byID.get(id); name == "" || symbol[1:] < name {
			n.byID.set(id, symbol[1:])
		}
	}
}

func (n *friendlyNames) of(id ID) string {
	if name := n.byID.get(id); name != "" && name != numbered && len(name) <= longestPart {
		return name
	}
	return decimal(uint32(id))
}

func decimal(v uint32) string { return strconv.FormatUint(uint64(v), 10) }

func (n *friendlyNames) suggest(inst *Instruction, ctx *literalContext) {
	switch {
	case inst.Op == OpName:
		name, _ := inst.StringAt(1)
		n.save(inst.ID(0), name)
	case inst.Op == OpDecorate && Decoration(inst.Operands[1]) == DecorationBuiltIn:
		if name := builtInName(BuiltIn(inst.Operands[2])); name != "" {
			n.save(inst.ID(0), name)
		}
	case inst.Result == 0 || n.byID.get(inst.Result) != "":
	default:
		switch name := n.derive(inst, ctx); {
		case name != "":
			n.save(inst.Result, name)
		case n.numerals:
			n.save(inst.Result, decimal(uint32(inst.Result)))
		default:
			n.byID.set(inst.Result, numbered)
		}
	}
}

func (n *friendlyNames) save(id ID, suggestion string) {
	if n.byID.get(id) != "" {
		return
	}
	base := sanitize(suggestion)
	name := base
	for n.isTaken(name) {
		name = base + "_" + strconv.Itoa(n.taken[base])
		n.taken[base]++
	}
	n.taken[name] = 0
	n.numerals = n.numerals || name[0] <= '9'
	n.byID.set(id, name)
}

func (n *friendlyNames) isTaken(name string) bool {
	if _, taken := n.taken[name]; taken || name[0] > '9' {
		return taken
	}
	id, err := strconv.ParseUint(name, 10, 32)
	return err == nil && name[0] != '0' && n.byID.get(ID(id)) == numbered
}

func sanitize(name string) string {
	if isIDName(name) {
		return name
	}
	clean := []byte(name)
	for i, c := range clean {
		if !isNameByte(c) {
			clean[i] = '_'
		}
	}
	if name == "" {
		return "_"
	}
	return string(clean)
}

// derive returns the name that a type or constant gets from its definition.
func (n *friendlyNames) derive(inst *Instruction, ctx *literalContext) string {
	words := inst.Operands
	switch inst.Op {
	case OpTypeVoid, OpTypeBool:
		return strings.ToLower(strings.TrimPrefix(inst.Op.String(), "OpType"))
	case OpTypeEvent, OpTypeDeviceEvent, OpTypeReserveId, OpTypeQueue, OpTypePipeStorage, OpTypeNamedBarrier:
		return strings.TrimPrefix(inst.Op.String(), "OpType")
	case OpTypeInt:
		return integerName(words[0], words[1] != 0)
	case OpTypeFloat:
		return floatName(words)
	case OpTypeVector:
		return "v" + decimal(words[1]) + n.of(inst.ID(0))
	case OpTypeMatrix:
		return "mat" + decimal(words[1]) + n.of(inst.ID(0))
	case OpTypeArray:
		return "_arr_" + n.of(inst.ID(0)) + "_" + n.of(inst.ID(1))
	case OpTypeRuntimeArray:
		return "_runtimearr_" + n.of(inst.ID(0))
	case OpTypeNodePayloadArrayAMDX:
		return "_payloadarr_" + n.of(inst.ID(0))
	case OpTypePointer:
		return "_ptr_" + StorageClass(words[0]).String() + "_" + n.of(inst.ID(1))
	case OpTypeUntypedPointerKHR:
		return "_ptr_" + StorageClass(words[0]).String()
	case OpTypePipe:
		return "Pipe" + AccessQualifier(words[0]).String()
	case OpTypeOpaque:
		name, _ := inst.StringAt(0)
		return "Opaque_" + sanitize(name)
	case OpTypeStruct:
		return "_struct_" + decimal(uint32(inst.Result))
	case OpConstantTrue:
		return "true"
	case OpConstantFalse:
		return "false"
	case OpConstant:
		value := ctx.numberType(inst.Type).appendText(nil, words)
		return n.of(inst.Type) + "_" + strings.ReplaceAll(string(value), "-", "n")
	}
	return ""
}

func integerName(width uint32, signed bool) string {
	prefix := "u"
	if signed {
		prefix = ""
	}
	switch width {
	case 8:
		return prefix + "char"
	case 16:
		return prefix + "short"
	case 32:
		return prefix + "int"
	case 64:
		return prefix + "long"
	}
	if signed {
		prefix = "i"
	}
	return prefix + decimal(width)
}

func floatName(words []uint32) string {
	if len(words) > 1 {
		switch FPEncoding(words[1]) {
		case FPEncodingBFloat16KHR:
			return "bfloat16"
		case FPEncodingFloat8E4M3EXT:
			return "fp8e4m3"
		case FPEncodingFloat8E5M2EXT:
			return "fp8e5m2"
		}
	}
	switch words[0] {
	case 16:
		return "half"
	case 32:
		return "float"
	case 64:
		return "double"
	}
	return "fp" + decimal(words[0])
}

// builtInName returns GLSL's name for the oldest built-ins, and "" for the rest.
func builtInName(b BuiltIn) string {
	switch {
	case b <= BuiltInLocalInvocationIndex, b == BuiltInVertexIndex, b == BuiltInInstanceIndex, b == BuiltInBaseInstance:
		name := strings.Replace(b.String(), "Workgroup", "WorkGroup", 1)
		if stem, found := strings.CutSuffix(name, "Id"); found {
			name = stem + "ID"
		}
		return "gl_" + name
	case b <= BuiltInSubgroupLocalInvocationId:
		return b.String()
	case b >= BuiltInSubgroupEqMask && b <= BuiltInSubgroupLtMask:
		return b.String() + "KHR"
	}
	return ""
}
