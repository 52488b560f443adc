package ir

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// Verify checks the rules that engines and passes rely on: scope, types,
// terminators and the form of accesses. The error shows the first instruction
// that breaks one.
func Verify(f *Func) error {
	v := verifier{f: f, state: make([]valueState, f.NumValues()), open: map[*Instr]bool{}}
	return v.body(f.Body, nil)
}

type valueState uint8

const (
	notYetDefined valueState = iota
	inScope
	outOfScope
)

type verifier struct {
	f     *Func
	state []valueState
	scope []Value
	open  map[*Instr]bool // the enclosing constructs
}

func (v *verifier) blame(in *Instr, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", err, v.f.Format(in))
}

func (v *verifier) body(body []*Instr, owner *Instr) error {
	outer := len(v.scope)
	if owner != nil {
		if len(body) == 0 || !body[len(body)-1].Op.IsTerminator() {
			return v.blame(owner, errors.New("body has no terminator"))
		}
		if err := v.define(owner.Params, owner); err != nil {
			return err
		}
	}
	for i, in := range body {
		if in.Op.IsTerminator() && i != len(body)-1 {
			return v.blame(in, errors.New("terminator inside a body"))
		}
		if err := v.instruction(in); err != nil {
			return err
		}
	}
	for _, x := range v.scope[outer:] {
		v.state[x] = outOfScope
	}
	v.scope = v.scope[:outer]
	return nil
}

func (v *verifier) define(values []Value, def *Instr) error {
	for _, x := range values {
		if v.f.Def(x) != def || v.state[x] != notYetDefined {
			return v.blame(def, fmt.Errorf("v%d belongs to another instruction", x))
		}
		v.state[x] = inScope
		v.scope = append(v.scope, x)
	}
	return nil
}

func (v *verifier) instruction(in *Instr) error {
	if err := v.operands(in); err != nil {
		return v.blame(in, err)
	}
	if err := v.form(in); err != nil {
		return v.blame(in, err)
	}
	if in.Op.IsConstruct() {
		v.open[in] = true
		err := v.body(in.Body, in)
		if err == nil && in.Op == OpIf {
			err = v.body(in.Else, in)
		}
		if err != nil {
			return err
		}
		delete(v.open, in)
	}
	return v.define(in.Results, in)
}

func (v *verifier) operands(in *Instr) error {
	for _, values := range [][]Value{in.Args, in.Results, in.Params} {
		for _, x := range values {
			if !v.f.exists(x) || v.f.Type(x) < Bool || v.f.Type(x) > B64 {
				return fmt.Errorf("v%d is not a value", x)
			}
		}
	}
	for _, x := range in.Args {
		def := v.f.Def(x)
		if !def.Op.IsLeaf() && v.state[x] != inScope {
			return fmt.Errorf("v%d is not in scope", x)
		}
		if def.Op == OpUndef && def.Imm >= uint64(len(v.f.Checks)) {
			return errors.New("no such check")
		}
	}
	return nil
}

func require(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}

func (v *verifier) form(in *Instr) error {
	f, op := v.f, in.Op
	ordering := op == OpFence || op == OpBarrier || op == OpSubgroupBarrier
	switch {
	case in.Site < 0 || int(in.Site) >= len(f.Sites):
		return errors.New("no such site")
	case (in.Access != nil) != (op.IsAccess() || ordering):
		return errors.New("only memory operations, barriers and fences have an Access, and all do")
	case len(in.Params) > 0 && op != OpLoop, len(in.Else) > 0 && op != OpIf, len(in.Body) > 0 && !op.IsConstruct():
		return errors.New("stray parameters or body")
	case op.IsTerminator() && (!v.open[in.Target] || op == OpRepeat && in.Target.Op != OpLoop):
		return errors.New("target is not an enclosing construct of the right kind")
	case (op == OpTaint || op == OpCheck) && in.Imm >= uint64(len(f.Checks)):
		return errors.New("no such check")
	case (op == OpGet || op == OpSet) && in.Imm >= uint64(len(f.Vars)):
		return errors.New("no such variable")
	case !v.wellTyped(in):
		return errors.New("wrong operands or results")
	case op.IsAccess():
		return v.access(in)
	case op.IsMatrix():
		return v.matrix(in)
	case op == OpReset:
		return require(in.Imm < uint64(len(f.Regions)) && f.Regions[in.Imm].Space == Private, "not a private region")
	case op == OpReduce || op == OpScan || op == OpScanExclusive:
		r := in.Reduction()
		fits := r.Cluster == f.SubgroupSize || op == OpReduce && r.Cluster < f.SubgroupSize
		combines := combinesAtomically(r.Op) || r.Op == OpMul || r.Op == OpFMul
		return require(combines && fits && bits.OnesCount32(r.Cluster) == 1, "bad reduction")
	}
	return nil
}

func combinesAtomically(op Op) bool {
	return op == OpAdd || op == OpFAdd || op >= OpAnd && op <= OpXor || op >= OpUMin && op <= OpSMax
}

// are reports whether values have exactly the given types.
func (v *verifier) are(values []Value, types ...Type) bool {
	return slices.EqualFunc(values, types, func(x Value, t Type) bool { return v.f.Type(x) == t })
}

func (v *verifier) all(values []Value, t Type) bool {
	return !slices.ContainsFunc(values, func(x Value) bool { return v.f.Type(x) != t })
}

func (v *verifier) alike(a, b []Value) bool {
	return slices.EqualFunc(a, b, func(x, y Value) bool { return v.f.Type(x) == v.f.Type(y) })
}

func (v *verifier) wellTyped(in *Instr) bool {
	args, results := in.Args, in.Results
	switch in.Op {
	case OpTaint:
		return len(results) == 1 && v.are(args, v.f.Type(results[0]), Bool)
	case OpBallot:
		return v.are(args, Bool) && v.are(results, B32, B32, B32, B32)
	case OpShuffle:
		return v.are(args, B32, B32) && v.are(results, B32)
	case OpReduce, OpScan, OpScanExclusive:
		return v.are(args, B32) && v.are(results, B32)
	case OpTranspose, OpMatMul:
		return v.all(args, B32) && v.all(results, B32)
	case OpSubgroupBarrier, OpReset, OpFence, OpBarrier:
		return len(args)+len(results) == 0
	case OpLoad, OpStore, OpAtomic:
		t := in.Access.ElementType()
		return len(args) >= ArgData && v.all(args[:ArgData], B32) && v.all(args[ArgData:], t) && v.all(results, t)
	case OpCheck:
		return len(args) >= 1 && len(args) <= 5 && v.are(args[:1], Bool) && v.all(args[1:], B32) && len(results) == 0
	case OpGet:
		return len(args) == 0 && v.are(results, v.f.Vars[in.Imm])
	case OpSet:
		return v.are(args, v.f.Vars[in.Imm]) && len(results) == 0
	case OpIf:
		return v.are(args, Bool)
	case OpBlock:
		return len(args) == 0
	case OpLoop:
		return v.alike(args, in.Params)
	case OpExit:
		return v.alike(args, in.Target.Results) && len(results) == 0
	case OpRepeat:
		return v.alike(args, in.Target.Params) && len(results) == 0
	}
	return in.Op.IsArithmetic() && len(args) == in.Op.Arity() && len(results) == 1 && v.arithmetic(in)
}

func (v *verifier) arithmetic(in *Instr) bool {
	args, to, from := in.Args, v.f.Type(in.Result()), v.f.Type(in.Args[0])
	switch in.Op {
	case OpAnd, OpOr, OpXor:
		return v.all(args, to)
	case OpShl, OpShr, OpSar:
		return to != Bool && v.are(args, to, B32)
	case OpClz, OpPopCount, OpToHalf, OpFromHalf, OpHalfFMA, OpSDot, OpUSDot:
		return to == B32 && v.all(args, B32)
	case OpSToF, OpUToF, OpFToS, OpFToU:
		return to != Bool && from != Bool
	case OpFWiden, OpPack:
		return to == B64 && v.all(args, B32)
	case OpFNarrow, OpLow, OpHigh:
		return to == B32 && from == B64
	case OpSelect:
		return v.are(args, Bool, to, to)
	}
	if in.Op.IsComparison() {
		return to == Bool && from != Bool && v.all(args, from)
	}
	return to != Bool && v.all(args, to)
}

func (v *verifier) access(in *Instr) error {
	a, data, results := in.Access, len(in.Args)-ArgData, len(in.Results)
	region, constant := v.f.Constant(in.Args[ArgRegion])
	declared := constant && region != 0 && region < uint64(len(v.f.Regions))
	switch {
	case a.Size > 8 || bits.OnesCount8(a.Size) != 1:
		return errors.New("bad element size")
	case declared && v.f.Regions[region].Space != a.Space:
		return errors.New("region is in another space")
	case a.Space == Private && (!declared || a.Size != 4 || a.Stride%4 != 0 || a.Disp%4 != 0):
		return errors.New("private access is not to aligned words of a constant region")
	case in.Op == OpLoad:
		return require(data == 0 && results >= 1 && results <= 4, "a load gives one to four elements")
	case in.Op == OpStore:
		return require(results == 0 && data >= 1 && data <= 4, "a store takes one to four elements")
	}
	kind := Op(in.Imm)
	operands := data == 1 && (kind == Exchange || combinesAtomically(kind)) || data == 2 && kind == CompareExchange
	return require(operands && results == 1 && (a.Size >= 4 || a.Size == 2 && kind == CompareExchange) && a.Flags&Atomic != 0, "bad atomic")
}
