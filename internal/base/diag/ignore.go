package diag

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Kinds lists the kinds of finding.
var Kinds = []Kind{DataRace, OutOfBounds, Uninitialized, BarrierDivergence, InvalidPointer, UndefinedResult, Hang, MissingBarrier, NonFinite, DeviceLimit}

// HasKind reports whether any finding is of a kind.
func HasKind(findings []Diagnostic, kind Kind) bool {
	return slices.ContainsFunc(findings, func(d Diagnostic) bool { return d.ID == string(kind) })
}

// anyPlace reports whether a finding's own place, or a related one, passes a test.
func (d Diagnostic) anyPlace(test func(Note) bool) bool {
	return test(d.Note) || slices.ContainsFunc(d.Related, test)
}

// IgnoredInSource reports whether a line of the finding has a comment such as
// "lockstep:ignore data-race, uninitialized" that names its kind.
func (d Diagnostic) IgnoredInSource() bool {
	return d.canBeIgnored() && d.anyPlace(func(n Note) bool {
		_, directive, _ := strings.Cut(n.Excerpt, "lockstep:")
		words := strings.Fields(strings.ReplaceAll(directive, ",", " "))
		return len(words) > 0 && words[0] == "ignore" && slices.Contains(words, d.ID)
	})
}

// canBeIgnored leaves out the findings that mean that the shader did not finish.
func (d Diagnostic) canBeIgnored() bool {
	return d.ID != string(Hang) && d.ID != string(BarrierDivergence)
}

// Ignore silences the findings of one kind, everywhere or at one place.
type Ignore struct {
	kind Kind
	file string // the end of a path; empty for any
	line int    // zero for any
}

// ParseIgnore reads KIND, KIND@LINE, KIND@FILE or KIND@FILE:LINE.
func ParseIgnore(text string) (Ignore, error) {
	kind, place, _ := strings.Cut(text, "@")
	rule := Ignore{kind: Kind(kind), file: place}
	if !slices.Contains(Kinds, rule.kind) {
		return rule, fmt.Errorf("%q is not a kind of finding, which are %s", kind, strings.Trim(fmt.Sprint(Kinds), "[]"))
	}
	if !(Diagnostic{ID: kind}).canBeIgnored() {
		return rule, fmt.Errorf("%s cannot be ignored, since the shader does not finish", kind)
	}
	colon := strings.LastIndexByte(place, ':')
	if line, err := strconv.Atoi(place[colon+1:]); err == nil && line > 0 {
		rule.file, rule.line = place[:max(colon, 0)], line
	}
	return rule, nil
}

// Matches reports whether the rule names the finding's kind and any of its places.
func (rule Ignore) Matches(d Diagnostic) bool {
	slashed := func(path string) string { return "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Clean(path)), "/") }
	return d.ID == string(rule.kind) && d.anyPlace(func(n Note) bool {
		return (rule.line == 0 || rule.line == n.Line) && (rule.file == "" || strings.HasSuffix(slashed(n.File), slashed(rule.file)))
	})
}

// SamePlaces reports whether two findings are of one kind at the same places.
func SamePlaces(a, b Diagnostic) bool {
	same := func(a, b Note) bool { return a.Position == b.Position && a.Excerpt == b.Excerpt }
	return a.ID == b.ID && same(a.Note, b.Note) && slices.EqualFunc(a.Related, b.Related, same)
}
