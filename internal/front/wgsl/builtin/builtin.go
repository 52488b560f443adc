// Package builtin holds WGSL's operators and built-in functions in one table,
// and picks the overload for a call (specification, "Overload Resolution").
package builtin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/types"
)

// Negation is the name of unary minus.
const Negation = "unary -"

// Builtin is an operator or function with all its overloads.
type Builtin struct {
	Name       string
	Op         op.Op
	signatures string
}

// Names lists the table.
func Names() []string {
	names := make([]string, len(table))
	for i := range table {
		names[i] = table[i].Name
	}
	return names
}

// Library resolves the calls of one program. It parses only the signatures that
// the program uses. Its zero value is ready for use.
type Library struct {
	functions map[string]*Function
	results   map[resultKey]*types.Type
}

// Function is a Builtin that is ready to be called.
type Function struct {
	*Builtin
	library   *Library
	overloads []signature
	answers   []*answer // the first few, since a program repeats the same few calls
}

// answer is what Resolve gave for some arguments.
type answer struct {
	args   [MaxArguments]*types.Type
	count  int
	folded bool
	Overload
}

const keptAnswers = 16

// Lookup returns the operator or function with the given name, or nil.
func (l *Library) Lookup(name string) *Function {
	if f := l.functions[name]; f != nil {
		return f
	}
	i := slices.IndexFunc(table[:], func(b Builtin) bool { return b.Name == name })
	if i < 0 {
		return nil
	}
	f := &Function{Builtin: &table[i], library: l}
	for line := range strings.Lines(f.signatures) {
		f.overloads = append(f.overloads, parseSignature(line))
	}
	if l.functions == nil {
		l.functions, l.results = map[string]*Function{}, map[resultKey]*types.Type{}
	}
	l.functions[name] = f
	return f
}

// MaxArguments is the most arguments that any Builtin takes.
const MaxArguments = len(op.Roles{})

// Overload is a signature whose variables have been replaced.
type Overload struct {
	Params [MaxArguments]*types.Type
	Result *types.Type
	Roles  op.Roles // of a texture function
	rank   int
}

// Resolve picks the overload that needs the least conversion of the arguments.
// Abstract numbers stay abstract only if folded says that the call will be
// evaluated at compile time. The result is nil if none fits.
func (f *Function) Resolve(args []*types.Type, folded bool) *Overload {
	for _, a := range f.answers {
		if a.folded == folded && slices.Equal(a.args[:a.count], args) {
			return &a.Overload
		}
	}
	best, ok := f.best(args, folded)
	if !ok {
		return nil
	}
	a := &answer{count: len(args), folded: folded, Overload: best}
	if copy(a.args[:], args); len(f.answers) < keptAnswers {
		f.answers = append(f.answers, a)
	}
	return &a.Overload
}

func (f *Function) best(args []*types.Type, folded bool) (best Overload, ok bool) {
	for _, s := range f.candidates(args) {
		if o, matches := f.match(&s, args, folded); matches && (!ok || o.rank < best.rank) {
			if best, ok = o, true; o.rank == 0 {
				break
			}
		}
	}
	return best, ok
}

func (f *Function) candidates(args []*types.Type) []signature {
	i := slices.IndexFunc(args, func(t *types.Type) bool { return t.Kind == types.KindTexture })
	if f.overloads[0].texture < 0 {
		return f.overloads
	}
	var all []signature
	for j := 0; i >= 0 && j < len(f.overloads); j++ {
		all = append(all, f.overloads[j].forTexture(args[i])...)
	}
	return all
}

// Common returns the scalar that both a and b convert to automatically, or nil.
func Common(a, b *types.Type) *types.Type {
	switch {
	case Converts(a, b):
		return b
	case Converts(b, a):
		return a
	}
	return nil
}

// Converts reports whether one scalar converts to another automatically.
func Converts(from, to *types.Type) bool {
	return from == to || from == types.AbstractInt && (to.IsInteger() || to.IsFloat()) || from == types.AbstractFloat && to.IsFloat()
}

// binding holds the values of a signature's variables, each named by a capital.
type binding struct {
	scalars [len(scalarVariables)]*types.Type
	sizes   [len(sizeVariables)]int
}

const scalarVariables, sizeVariables = "TIAL", "NCRK"

func (b *binding) bindSize(name byte, n int) bool {
	i := strings.IndexByte(sizeVariables, name)
	if i >= 0 && b.sizes[i] == 0 {
		b.sizes[i] = n
	}
	return b.size(name) == n
}

func (b *binding) size(name byte) int {
	if i := strings.IndexByte(sizeVariables, name); i >= 0 {
		return b.sizes[i]
	}
	return int(name - '0')
}

// bind matches t against p, and widens p's variable to hold t's scalar.
func (b *binding) bind(p *pattern, t *types.Type) bool {
	var fits bool
	switch p.form {
	case named:
		return matchesName(p.text, t)
	case scalar:
		fits = t.IsScalar()
	case general, vector:
		fits = (t.Kind == types.KindVector || p.form == general && t.IsScalar()) && b.bindSize(p.rows, t.Width())
	case matrix:
		fits = t.Kind == types.KindMatrix && b.bindSize(p.columns, t.Count) && b.bindSize(p.rows, t.Elem.Count)
	case atomicPointer:
		if fits = t.Kind == types.KindPointer && t.Elem.Kind == types.KindAtomic; fits {
			t = t.Elem.Elem
		}
	}
	if !fits || p.scalar != nil {
		return fits && Converts(t.Scalar(), p.scalar)
	}
	variable := &b.scalars[strings.IndexByte(scalarVariables, p.variable)]
	if *variable == nil {
		*variable = t.Scalar()
	}
	*variable = Common(*variable, t.Scalar())
	return *variable != nil
}

func matchesName(name string, t *types.Type) bool {
	if t.Kind != types.KindPointer {
		return t.IsHandle() && t.String() == name
	}
	switch name {
	case "ptr<array>":
		return t.Elem.Kind == types.KindArray && t.Elem.IsRuntimeSized()
	case "ptr<buffer>":
		return t.Elem.Kind == types.KindBuffer
	}
	return name == "ptr<workgroup>" && t.Space == types.Workgroup && (t.Elem.IsConstructible() || t.Elem.Kind == types.KindAtomic)
}

// choose replaces each variable by the first allowed scalar that it converts to.
func (b *binding) choose(s *signature, folded bool) bool {
	for i, least := range b.scalars {
		if least == nil {
			continue
		}
		allowed := integers &^ abstracts
		if i == 0 {
			allowed = s.scalars
		}
		if !folded {
			allowed &^= abstracts
		}
		j := slices.IndexFunc(preference[:], func(t *types.Type) bool { return allowed.has(t) && Converts(least, t) })
		if j < 0 {
			return false
		}
		b.scalars[i] = preference[j]
	}
	return true
}

// instance returns the type that p has under b, or nil if p is not a number.
func (b *binding) instance(p *pattern) *types.Type {
	t := p.scalar
	if p.variable != 0 {
		t = b.scalars[strings.IndexByte(scalarVariables, p.variable)]
	}
	switch p.form {
	case scalar:
		return t
	case general, vector:
		return types.Vector(t, b.size(p.rows))
	case matrix:
		return types.Matrix(t, b.size(p.columns), b.size(p.rows))
	}
	return nil
}

func (f *Function) match(s *signature, args []*types.Type, folded bool) (o Overload, ok bool) {
	var b binding
	if len(args) != len(s.params) {
		return o, false
	}
	for i := range args {
		if !b.bind(&s.params[i].pattern, args[i]) {
			return o, false
		}
	}
	if !b.choose(s, folded) {
		return o, false
	}
	for i, arg := range args {
		if o.Params[i] = b.instance(&s.params[i].pattern); o.Params[i] == nil {
			o.Params[i] = arg
		}
		o.rank += int(o.Params[i].Scalar().Kind - arg.Scalar().Kind)
		if s.texture >= 0 {
			o.Roles[i] = op.Role(max(0, slices.Index(roleNames[:], s.params[i].name)))
		}
	}
	if o.Result = b.instance(&s.result); o.Result == nil {
		o.Result = f.library.namedResult(s.result.text, o.Params)
	}
	return o, true
}

func (l *Library) namedResult(name string, params [MaxArguments]*types.Type) *types.Type {
	switch name {
	case "":
		return types.Void
	case "pointee":
		if t := params[0].Elem; t.Kind != types.KindAtomic {
			return t
		}
		return params[0].Elem.Elem
	case exchangeResult:
		return l.resultStruct(name, params[1])
	}
	return l.resultStruct(name, params[0])
}

// The predeclared structures, which a program cannot name.
const (
	frexpResult    = "__frexp_result"
	modfResult     = "__modf_result"
	exchangeResult = "__atomic_compare_exchange_result"
)

type resultKey struct {
	name  string
	first *types.Type
}

func (l *Library) resultStruct(name string, first *types.Type) *types.Type {
	key := resultKey{name, first}
	if t := l.results[key]; t != nil {
		return t
	}
	members := []types.Member{{Name: "fract", Type: first}, {Name: "whole", Type: first}}
	switch {
	case name == exchangeResult:
		members = []types.Member{{Name: "old_value", Type: first}, {Name: "exchanged", Type: types.Bool}}
	case name == frexpResult && first.IsAbstract():
		members[1] = types.Member{Name: "exp", Type: types.Vector(types.AbstractInt, first.Width())}
	case name == frexpResult:
		members[1] = types.Member{Name: "exp", Type: types.Vector(types.Int, first.Width())}
	}
	if first.Kind == types.KindVector {
		name += "_vec" + strconv.Itoa(first.Count)
	}
	l.results[key] = types.Struct(name+"_"+strings.TrimSuffix(first.Scalar().String(), "-float"), members)
	return l.results[key]
}

// ConcreteResult returns the counterpart of the abstract result of frexp or
// modf whose fraction is made of scalar.
func (l *Library) ConcreteResult(t, scalar *types.Type) *types.Type {
	name := modfResult
	if strings.HasPrefix(t.Name, frexpResult) {
		name = frexpResult
	}
	return l.resultStruct(name, types.Vector(scalar, t.At(0).Width()))
}
