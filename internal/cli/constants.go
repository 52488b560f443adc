package cli

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
)

// A conflict is two constants with one id and different defaults. Vulkan lets each
// keep its own, but the shader means them to be equal: GLSL's local_size_x_id
// has a default of 1, whatever the constant_id of the same number has.
type conflict struct{ named, other lockstep.Constant }

// findConflicts returns a pair for each id that has no value. The constants are sorted by id.
func findConflicts(constants []lockstep.Constant, given lockstep.Specialization) (found []conflict) {
	for i := 1; i < len(constants); i++ {
		a, b := constants[i-1], constants[i]
		if _, ok := given[a.ID]; ok || a.ID != b.ID || a.Default == b.Default || len(found) > 0 && found[len(found)-1].named.ID == a.ID {
			continue
		}
		if a.Name == "" {
			a, b = b, a
		}
		found = append(found, conflict{a, b})
	}
	return found
}

// argument is the value of a --spec that settles the matter.
func (c conflict) argument() string {
	return cmp.Or(c.named.Name, fmt.Sprint(c.named.ID)) + "=" + data.Format(c.named.Type, c.named.Default)
}

func missingSpecs(constants []lockstep.Constant, given lockstep.Specialization) (arguments []string) {
	for _, r := range findConflicts(constants, given) {
		arguments = append(arguments, r.argument())
	}
	return arguments
}

// checkDefaults refuses to choose between two defaults for one id.
func checkDefaults(constants []lockstep.Constant, given lockstep.Specialization) error {
	describe := func(c lockstep.Constant) string {
		return data.Format(c.Type, c.Default) + " for " + cmp.Or(c.Name, "a constant without a name")
	}
	failure := &diag.Error{Class: diag.Usage}
	for _, r := range findConflicts(constants, given) {
		failure.Diagnostics = append(failure.Diagnostics, diag.Diagnostic{
			Note: diag.Note{Message: fmt.Sprintf("specialisation id %d has two defaults: %s, and %s", r.named.ID, describe(r.named), describe(r.other))},
			Help: "give it one value, as with --spec " + r.argument(),
		})
	}
	if failure.Diagnostics == nil {
		return nil
	}
	return failure
}
