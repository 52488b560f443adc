package emit

import (
	"strings"

	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// print emits a DebugPrintf that shows each argument after its own text: "i = 3, a[i] = 0.5".
func (f *function) print(x *tree.Expr) spirv.ID {
	const debugPrintf, longestLabel = 1, 200
	var formats []string
	var values []spirv.ID
	for _, arg := range x.Args {
		// Nine digits tell any two floats apart.
		flags, verb := "%", "u"
		if scalar := arg.Type.Scalar(); scalar.IsFloat() {
			flags, verb = "%.9", "g"
		} else if scalar == types.Int {
			verb = "d"
		}
		directive := flags + verb
		if arg.Type.Kind == types.KindVector {
			directive = "(" + flags + "v" + string(rune('0'+arg.Type.Count)) + verb + ")"
		}
		label := strings.ToValidUTF8(f.log.Text[arg.Start:min(arg.End, arg.Start+longestLabel)], "")
		label = strings.Join(strings.Fields(strings.NewReplacer("%", "%%", "\x00", " ").Replace(label)), " ")
		formats, values = append(formats, label+" = "+directive), append(values, f.value(arg))
	}
	f.extension("SPV_KHR_non_semantic_info", spirv.Version1_6)
	f.at(x.Span)
	head := []uint32{uint32(f.b.Import("NonSemantic.DebugPrintf")), debugPrintf, uint32(f.b.String(strings.Join(formats, ", ")))}
	return f.Emit(spirv.OpExtInst, f.b.Void(), append(head, spirv.Words(values...)...)...)
}
