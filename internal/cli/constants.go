package cli

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
)

// rivals are two constants with one id and different defaults. Vulkan lets each
// keep its own, but the shader means them to be equal: GLSL's local_size_x_id
// has a default of 1, whatever the constant_id of the same number has.
type rivals struct{ named, other lockstep.Constant }

// findRivals returns a pair for each id that has no value. The constants are sorted by id.
func findRivals(constants []lockstep.Constant, given lockstep.Specialization) (found []rivals) {
	for i := 1; i < len(constants); i++ {
		a, b := constants[i-1], constants[i]
		if _, ok := given[a.ID]; ok || a.ID != b.ID || a.Default == b.Default || len(found) > 0 && found[len(found)-1].named.ID == a.ID {
			continue
		}
		if a.Name == "" {
			a, b = b, a
		}
		found = append(found, rivals{a, b})
	}
	return found
}

// argument is the value of a --spec that settles the matter.
func (r rivals) argument() string {
	return cmp.Or(r.named.Name, fmt.Sprint(r.named.ID)) + "=" + data.Format(r.named.Type, r.named.Default)
}

func missingSpecs(constants []lockstep.Constant, given lockstep.Specialization) (arguments []string) {
	for _, r := range findRivals(constants, given) {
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
	for _, r := range findRivals(constants, given) {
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
