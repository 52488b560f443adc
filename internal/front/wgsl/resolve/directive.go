package resolve

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// extension is a set of enable-extensions, in the order of enableNames.
type extension uint8

const (
	halfFloats extension = 1 << iota
	subgroups
	subgroupSizeControl
	clipDistances
	dualSourceBlending
	primitiveIndex
	subgroupMatrices
	printing
)

var enableNames = []string{
	"f16", "subgroups", "subgroup_size_control", "clip_distances", "dual_source_blending", "primitive_index",
	"chromium_experimental_subgroup_matrix", "lockstep_print",
}

var languageExtensions = []string{
	"readonly_and_readwrite_storage_textures", "packed_4x8_integer_dot_product", "unrestricted_pointer_parameters",
	"pointer_composite_access", "uniform_buffer_standard_layout", "subgroup_id", "subgroup_uniformity",
	"texture_and_sampler_let", "texture_formats_tier1", "linear_indexing", "immediate_address_space",
	"fragment_depth", "buffer_view", "swizzle_assignment",
}

// Severity says what a broken filterable rule leads to.
type Severity uint8

// The severities, in the order of severityNames.
const (
	Error Severity = iota
	Warning
	Info
	Off
)

var severityNames = []string{"error", "warning", "info", "off"}

// The filterable rules, in the order of ruleNames.
const (
	derivativeUniformity = iota
	subgroupUniformity
	matrixUniformity
	rules
)

var ruleNames = []string{"derivative_uniformity", "subgroup_uniformity", "chromium.subgroup_matrix_uniformity"}

func (r *resolver) directives(file *syntax.File) {
	for _, name := range file.Enables {
		r.Try(func() { r.enabled |= 1 << r.extensionIndex(name, enableNames) })
	}
	if r.enabled&(subgroupSizeControl|subgroupMatrices) != 0 {
		r.enabled |= subgroups
	}
	for _, name := range file.Requires {
		r.Try(func() { r.extensionIndex(name, languageExtensions) })
	}
	r.Try(func() { r.applyFilters(file.Filters, true) })
}

// extensionIndex tells a vendor's extension, which is unsupported, from a mistake.
func (r *resolver) extensionIndex(name syntax.Name, known []string) int {
	if !slices.Contains(known, name.Text) && (strings.HasPrefix(name.Text, "chromium_") || strings.HasPrefix(name.Text, "wgpu_")) {
		r.Refusef(diag.Unsupported, name.Span, "the extension '%s' is not part of WGSL, and is not supported", name.Text)
	}
	return r.oneOf(name, known, "extension")
}

// oneOf returns the index of name among the known ones.
func (r *resolver) oneOf(name syntax.Name, known []string, what string) int {
	i := slices.Index(known, name.Text)
	if i < 0 {
		r.Errorf(name.Span, "unknown %s '%s'", what, name.Text).
			Hint("expected one of %s", strings.Join(known, ", ")).Suggest(name.Text, known).Abandon()
	}
	return i
}

// need checks that the module enables e, which what belongs to.
func (r *resolver) need(e extension, at report.Span, what string) {
	if r.enabled&e != e {
		r.enabled |= e // one message is enough
		r.Errorf(at, "%s needs 'enable %s;' at the top of the file", what, enableNames[bits.TrailingZeros8(uint8(e))])
	}
}

// applyFilters changes the severities in force. Directives may repeat a filter,
// but attributes may not.
func (r *resolver) applyFilters(filters []syntax.Filter, mayRepeat bool) {
	seen := map[string]syntax.Filter{}
	for _, f := range filters {
		severity := Severity(r.oneOf(f.Severity, severityNames, "severity"))
		if first, ok := seen[f.Rule.Text]; ok && (!mayRepeat || first.Severity.Text != f.Severity.Text) {
			r.Errorf(f.Rule.Span, "there is already a filter for '%s'", f.Rule.Text).Also(first.Rule.Span, "here").Abandon()
		}
		seen[f.Rule.Text] = f
		if rule := slices.Index(ruleNames, f.Rule.Text); rule >= 0 {
			r.severities[rule] = severity
		} else if !strings.Contains(f.Rule.Text, ".") {
			r.Warnf(f.Rule.Span, "unknown diagnostic rule '%s'", f.Rule.Text).Suggest(f.Rule.Text, ruleNames)
		}
	}
}

// attributeRules gives the least and most arguments of each attribute.
var attributeRules = [...]struct {
	name        string
	least, most int
}{
	{"align", 1, 1}, {"binding", 1, 1}, {"blend_src", 1, 1}, {"builtin", 1, 2}, {"compute", 0, 0}, {"diagnostic", 0, 0},
	{"fragment", 0, 0}, {"group", 1, 1}, {"id", 1, 1}, {"interpolate", 1, 2}, {"invariant", 0, 0}, {"location", 1, 1},
	{"must_use", 0, 0}, {"size", 1, 1}, {"subgroup_size", 1, 1}, {"vertex", 0, 0}, {"workgroup_size", 1, 3},
}

// attributeList is a list of attributes that has been checked.
type attributeList []syntax.Attribute

func (l attributeList) find(name string) *syntax.Attribute {
	for i := range l {
		if l[i].Text == name {
			return &l[i]
		}
	}
	return nil
}

// attributes checks the attributes of what, and puts its filters in force.
func (r *resolver) attributes(all attributeList, what string, allowed ...string) attributeList {
	var filters []syntax.Filter
	for i := range all {
		a := &all[i]
		r.checkArity(a)
		switch {
		case !slices.Contains(allowed, a.Text):
			r.Failf(a.Span, "@%s is not allowed on %s", a.Text, what)
		case a.Text == "diagnostic":
			filters = append(filters, a.Filter)
		case all.find(a.Text) != a:
			r.Failf(a.Span, "@%s is given twice", a.Text)
		}
	}
	if filters != nil {
		r.applyFilters(filters, false)
	}
	return all
}

func (r *resolver) checkArity(a *syntax.Attribute) {
	var names [len(attributeRules)]string
	for i, rule := range attributeRules {
		if names[i] = rule.name; rule.name != a.Text {
			continue
		}
		if n := len(a.Args) + len(a.Words); n < rule.least || n > rule.most {
			r.Failf(a.Span, "@%s takes %s, not %d", a.Text, count(rule.least, rule.most, "argument"), n)
		}
		return
	}
	r.Errorf(a.Span, "unknown attribute @%s", a.Text).Suggest(a.Text, names[:]).Abandon()
}

// count spells out a range of counts of a noun.
func count(least, most int, noun string) string {
	switch {
	case least != most:
		return fmt.Sprintf("%d to %d %ss", least, most, noun)
	case most == 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", most, noun)
}

// number evaluates the argument of an attribute, which must be in a range.
func (r *resolver) number(a *syntax.Attribute, least, most int64) int64 {
	what := "the argument of @" + a.Text
	n := r.early(r.concrete(r.integer(a.Args[0], what)), tree.Compile, what).Value.Int()
	if n < least {
		r.Failf(a.Args[0].Range(), "%s must be at least %d, not %d", what, least, n)
	} else if n > most {
		r.Failf(a.Args[0].Range(), "%s must be at most %d, not %d", what, most, n)
	}
	return n
}
