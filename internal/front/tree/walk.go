package tree

// Walk calls visit, unless it is nil, for e and then for each expression inside it.
func (e *Expr) Walk(visit func(*Expr)) {
	if e == nil || visit == nil {
		return
	}
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// Walk calls onStmt for each statement at any depth, and onExpr for each
// expression in them. Either may be nil.
func Walk(stmts []Stmt, onStmt func(Stmt), onExpr func(*Expr)) {
	for _, s := range stmts {
		if onStmt != nil {
			onStmt(s)
		}
		switch s := s.(type) {
		case Declare:
			s.Init.Walk(onExpr)
		case *Assign:
			s.Target.Walk(onExpr)
			s.Value.Walk(onExpr)
		case Evaluate:
			s.Walk(onExpr)
		case *If:
			s.Condition.Walk(onExpr)
			Walk(s.Then, onStmt, onExpr)
			Walk(s.Else, onStmt, onExpr)
		case *Switch:
			s.Selector.Walk(onExpr)
			for _, c := range s.Cases {
				Walk(c.Body, onStmt, onExpr)
			}
		case *Loop:
			s.While.Walk(onExpr)
			Walk(s.Body, onStmt, onExpr)
			Walk(s.Continuing, onStmt, onExpr)
			s.Until.Walk(onExpr)
		case *Return:
			s.Value.Walk(onExpr)
		}
	}
}

// Behavior is the set of ways in which a statement can end (WGSL specification,
// "Statements Behavior Analysis").
type Behavior uint8

// The ways to end.
const (
	Falls Behavior = 1 << iota // on to the next statement
	Breaks
	Continues
	Returns
)

// BehaviorOf returns the behavior of statements run in order.
func BehaviorOf(stmts ...Stmt) Behavior {
	all := Falls
	for _, s := range stmts {
		if all = all&^Falls | behavior(s); all&Falls == 0 {
			break
		}
	}
	return all
}

func behavior(s Stmt) Behavior {
	var b Behavior
	switch s := s.(type) {
	case *Break:
		return Breaks
	case *Continue:
		return Continues
	case *Return:
		return Returns
	case *If:
		return BehaviorOf(s.Then...) | BehaviorOf(s.Else...)
	case *Switch:
		for _, c := range s.Cases {
			if c.Fallthrough {
				b |= BehaviorOf(c.Body...) &^ Falls
			} else {
				b |= BehaviorOf(c.Body...)
			}
		}
	case *Loop:
		b = BehaviorOf(s.Body...)
		if s.While != nil || s.Until != nil && b != Returns {
			b |= Breaks
		}
		b &^= Falls | Continues
	default:
		return Falls
	}
	if b&Breaks != 0 {
		b = b&^Breaks | Falls
	}
	return b
}
