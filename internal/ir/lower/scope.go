package lower

import "github.com/lockstep/lockstep/internal/ir"

// restoreScopes passes through a variable each value that is used after the
// construct that defines it, which SPIR-V allows wherever the definition
// dominates the use:
//
//	loop { x = …; if c { exit } }        loop { x = …; set v, x; if c { exit } }
//	store x                         →    y = get v; store y
func (l *lowerer) restoreScopes() {
	f, b := l.f, l.b
	escapes := findEscapes(f)
	if len(escapes) == 0 {
		return
	}
	carriers := map[ir.Value]ir.Var{}
	for _, e := range escapes {
		if _, ok := carriers[*e.arg]; !ok {
			carriers[*e.arg] = f.NewVar(f.Type(*e.arg))
		}
	}
	byUser := map[*ir.Instr][]*ir.Value{}
	for _, e := range escapes {
		byUser[e.user] = append(byUser[e.user], e.arg)
	}
	f.Body = l.rewrite(f.Body, func(in *ir.Instr) {
		for _, arg := range byUser[in] {
			*arg = b.Get(carriers[*arg])
		}
		b.Body = append(b.Body, in)
		for _, v := range in.Results {
			if carrier, ok := carriers[v]; ok {
				b.Set(carrier, v)
			}
		}
	})
}

// escape is an argument that is out of scope.
type escape struct {
	user *ir.Instr
	arg  *ir.Value
}

func findEscapes(f *ir.Func) (escapes []escape) {
	ended := make([]bool, f.NumValues())
	var visit func(body []*ir.Instr)
	visit = func(body []*ir.Instr) {
		for _, in := range body {
			for i, v := range in.Args {
				if ended[v] {
					escapes = append(escapes, escape{in, &in.Args[i]})
				}
			}
			if in.Op.IsConstruct() {
				visit(in.Body)
				visit(in.Else)
			}
		}
		for _, in := range body {
			for _, v := range in.Results {
				ended[v] = true
			}
		}
	}
	visit(f.Body)
	return escapes
}
