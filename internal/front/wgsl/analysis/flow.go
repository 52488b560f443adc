package analysis

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/resolve"
)

// join merges the contents of variables where paths of control meet
// (specification, "Function-scope Variable Value Analysis").
type join struct {
	slots []int // of the variables that the paths may have changed
	nodes []node
}

// changed lists the variables, declared outside s, that s may store to.
func (g *graph) changed(s tree.Stmt) []int {
	g.walks++
	slots := g.slots.Begin()
	add := func(x *tree.Expr) {
		if x.Type.Space != types.Function {
			return
		}
		if slot := x.Root().Slot; g.noted[slot] != g.walks {
			g.noted[slot] = g.walks
			g.slots.Push(slot)
		}
	}
	onExpr := func(x *tree.Expr) {
		for i := 0; x.Op == op.Call && i < len(x.Args); i++ {
			if isLocalPointer(x.Args[i].Type) {
				add(x.Args[i])
			}
		}
	}
	if !g.program.PassPointers[g.function] { // then no expression can store
		onExpr = nil
	}
	tree.Walk([]tree.Stmt{s}, func(s tree.Stmt) {
		switch s := s.(type) {
		case tree.Declare:
			g.noted[s.Slot] = g.walks
		case *tree.Assign:
			add(s.Target)
		}
	}, onExpr)
	return g.slots.End(slots)
}

func (g *graph) newJoin(slots []int) *join {
	j := g.joins.New(join{slots, g.lists.Make(len(slots))})
	for i := range slots {
		j.nodes[i] = g.add()
	}
	return j
}

// arrive adds the current path to j.
func (g *graph) arrive(j *join) {
	if g.merges += len(j.slots); g.merges > limits.UniformityMerges {
		g.log.Refusef(diag.Limit, g.function.Span, "'%s' has too many variables and branches: the uniformity analysis needs more than %d steps",
			g.function.Name, limits.UniformityMerges)
	}
	for i, slot := range j.slots {
		g.link(j.nodes[i], g.contents[slot])
	}
}

// resume goes on from j.
func (g *graph) resume(j *join) {
	for i, slot := range j.slots {
		g.contents[slot] = j.nodes[i]
	}
}

// here returns a join that only the current path has arrived at.
func (g *graph) here(slots []int) *join {
	j := g.newJoin(slots)
	g.arrive(j)
	return j
}

// statements analyses what can be reached of a list that starts under control
// flow cf. It returns the control flow at the end, and how the list can end.
func (g *graph) statements(cf node, stmts []tree.Stmt) (node, tree.Behavior) {
	all := tree.Falls
	for _, s := range stmts {
		cf = g.statement(cf, s)
		if all = all&^tree.Falls | tree.BehaviorOf(s); all&tree.Falls == 0 {
			break
		}
	}
	return cf, all
}

func (g *graph) statement(cf node, s tree.Stmt) node {
	switch s := s.(type) {
	case tree.Declare:
		value := cf
		if s.Init != nil {
			value = g.value(cf, s.Init)
		}
		if s.Kind == tree.Var {
			g.contents[s.Slot] = value
		} else {
			g.values[s.Slot], g.partial[s.Slot] = value, s.Root != nil && g.isPartial(s.Init)
		}
	case *tree.Assign:
		g.write(s.Target, g.both(g.value(cf, s.Target), g.value(cf, s.Value)))
	case tree.Evaluate:
		g.value(cf, s.Expr)
	case *tree.If:
		return g.branches(cf, s, s.Condition, [][]tree.Stmt{s.Then, s.Else})
	case *tree.Switch:
		arms := make([][]tree.Stmt, len(s.Cases))
		for i, c := range s.Cases {
			arms[i] = c.Body
		}
		return g.branches(cf, s, s.Selector, arms)
	case *tree.Loop:
		return g.loop(cf, s)
	case *tree.Break:
		g.arrive(g.breaks)
	case *tree.Continue:
		g.arrive(g.continues)
	case *tree.Return:
		if s.Value != nil {
			g.link(g.result, g.value(cf, s.Value))
		}
		g.leave()
	}
	return cf
}

func (g *graph) condition(cf node, x *tree.Expr) node {
	return g.explained(condition, x.Span, "", g.value(cf, x))
}

// branches analyses an if or a switch. Invocations that part in it are together
// again after it, unless some can leave it by another way than its end.
func (g *graph) branches(cf node, s tree.Stmt, selector *tree.Expr, arms [][]tree.Stmt) node {
	inside, slots := g.condition(cf, selector), g.changed(s)
	before, after, end := g.here(slots), g.newJoin(slots), g.add()
	if _, ok := s.(*tree.Switch); ok {
		defer func(outer *join) { g.breaks = outer }(g.breaks)
		g.breaks = after
	}
	for _, arm := range arms {
		g.resume(before)
		last, behavior := g.statements(inside, arm)
		if g.link(end, last); behavior&tree.Falls != 0 {
			g.arrive(after)
		}
	}
	if g.resume(after); tree.BehaviorOf(s) == tree.Falls {
		return cf
	}
	return end
}

func (g *graph) loop(cf node, s *tree.Loop) node {
	defer func(breaks, continues *join) { g.breaks, g.continues = breaks, continues }(g.breaks, g.continues)
	slots := g.changed(s)
	top := g.here(slots)
	// The continuing block can also see the variables that the body declares.
	bodySlots := slots // which has no room, so that append copies it
	for _, inner := range s.Body {
		if d, ok := inner.(tree.Declare); ok && d.Kind == tree.Var && (s.Until != nil || len(s.Continuing) > 0) {
			bodySlots = append(bodySlots, d.Slot)
		}
	}
	g.breaks, g.continues = g.newJoin(slots), g.newJoin(bodySlots)
	g.resume(top)

	iteration := g.add(cf)
	last := iteration
	if s.While != nil {
		last = g.condition(last, s.While)
		g.arrive(g.breaks)
	}
	last, behavior := g.statements(last, s.Body)
	if behavior&tree.Falls != 0 {
		g.arrive(g.continues)
	}
	if behavior&(tree.Falls|tree.Continues) != 0 {
		g.resume(g.continues)
		if last, _ = g.statements(last, s.Continuing); s.Until != nil {
			last = g.condition(last, s.Until)
			g.arrive(g.breaks)
		}
		g.arrive(top)
		g.link(iteration, last)
	}
	if g.resume(g.breaks); behavior&tree.Returns != 0 {
		return last
	}
	return cf
}

// value returns the node of an expression. That of a reference or a pointer
// stands for where it points, not for what is there.
func (g *graph) value(cf node, x *tree.Expr) node {
	switch {
	case x.Phase != tree.Run:
		return cf
	case x.Op == op.Variable && (x.Variable.Global || x.Variable.Kind == tree.Var):
		return cf
	case x.Op == op.Variable:
		return g.both(cf, g.values[x.Variable.Slot])
	case x.Op == op.Load:
		return g.read(x.Args[0], g.value(cf, x.Args[0]))
	case x.Op == op.LogicalAnd, x.Op == op.LogicalOr:
		return g.value(g.condition(cf, x.Args[0]), x.Args[1])
	case x.Op == op.Call:
		return g.call(cf, x)
	case x.Op.IsMatrix() && g.scope == subgroup:
		return g.matrixOperation(cf, x)
	case len(x.Args) == 0:
		return g.builtin(cf, x, cf, cf)
	}
	all := g.value(cf, x.Args[0])
	last := all
	for _, arg := range x.Args[1:] {
		last = g.value(cf, arg)
		all = g.both(all, last)
	}
	return g.builtin(cf, x, all, last)
}

// read returns the node of what a reference or pointer, whose own node is
// address, points to.
func (g *graph) read(x *tree.Expr, address node) node {
	switch root := x.Root(); {
	case x.Type.Space == types.Function:
		return g.both(address, g.contents[root.Slot])
	case x.Type.Access == types.Read:
		return address
	default:
		return g.explained(mutableMemory, x.Span, root.Name)
	}
}

func (g *graph) write(x *tree.Expr, value node) {
	if x.Type.Space != types.Function {
		return
	}
	contents := &g.contents[x.Root().Slot]
	if g.isPartial(x) {
		value = g.both(value, *contents)
	}
	*contents = value
}

// isPartial reports whether a reference or pointer is to less than its root.
func (g *graph) isPartial(x *tree.Expr) bool {
	for x.Op == op.AddressOf || x.Op == op.Dereference || x.Op == op.Swizzle && len(x.Components()) == x.Args[0].Type.Elem.Count {
		x = x.Args[0]
	}
	return x.Op != op.Variable || !x.Variable.Global && g.partial[x.Variable.Slot]
}

func (g *graph) require(n node, by need, call, argument *tree.Expr) {
	if by.origin != nil && by.severity != resolve.Off {
		g.requirements = append(g.requirements, requirement{by, n, call, argument})
	}
}

// builtin finishes an operation, given the nodes of all its operands together
// and of the last one.
func (g *graph) builtin(cf node, x *tree.Expr, all, last node) node {
	if x.Op.IsPure() {
		return all
	}
	by, varies := need{g.program.Severities[x], x}, false
	switch o := x.Op; {
	case o.IsBarrier() && g.scope == workgroup:
		if g.require(cf, by, x, nil); o == op.WorkgroupUniformLoad {
			g.require(last, by, x, x.Args[0])
		}
	case o == op.Derivative:
		if varies = true; g.scope == workgroup {
			g.require(cf, by, x, nil)
		}
	case o.IsSubgroup() && g.scope == subgroup:
		if g.require(cf, by, x, nil); op.SubgroupShuffleDown <= o && o <= op.SubgroupShuffleXor {
			g.require(last, by, x, x.Args[1])
		}
		varies = !o.IsSubgroupUniform()
	default:
		varies = o.IsSubgroup() || o.IsAtomic() || o == op.TextureLoad && x.Args[0].Type.Access == types.ReadWrite
	}
	if varies {
		return g.explained(callResult, x.Span, g.calleeName(x))
	}
	return all
}

// matrixOperation needs uniform control flow and uniform operands, and then its result is uniform too.
func (g *graph) matrixOperation(cf node, x *tree.Expr) node {
	by := need{g.program.Severities[x], x}
	g.require(cf, by, x, nil)
	for _, arg := range x.Args {
		g.require(g.value(cf, arg), by, x, arg)
	}
	return cf
}

func (g *graph) call(cf node, x *tree.Expr) node {
	s := g.summaries[x.Function]
	values, contents := g.lists.Make(len(x.Args)), g.lists.Make(len(x.Args))
	for i, arg := range x.Args {
		values[i] = g.value(cf, arg)
	}
	g.require(cf, s.callSite, x, nil)
	for i, arg := range x.Args {
		if contents[i] = values[i]; isLocalPointer(arg.Type) {
			contents[i] = g.read(arg, values[i])
		}
		g.require(values[i], s.params[i].value, x, arg)
		g.require(contents[i], s.params[i].contents, x, arg)
	}
	apply := func(d dependence, why reason, at report.Span) node {
		if d.nonUniform {
			return g.explained(why, at, x.Function.Name)
		}
		n := g.add(cf)
		for _, i := range d.values {
			g.link(n, values[i])
		}
		for _, i := range d.contents {
			g.link(n, contents[i])
		}
		return n
	}
	for i, arg := range x.Args {
		if isLocalPointer(arg.Type) {
			g.write(arg, g.both(values[i], apply(s.params[i].after, callEffect, arg.Span)))
		}
	}
	return apply(s.result, callResult, x.Span)
}
