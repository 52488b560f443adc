package diag

// The root package declares types of its own, so that go doc shows their fields.
// This package cannot import it, so it knows them by their shapes.
type (
	publicNote = struct {
		File         string
		Line, Column int
		Message      string
		Excerpt      string
		Width        int
	}
	publicFinding[N any] = struct {
		ID           string
		Warning      bool
		File         string
		Line, Column int
		Message      string
		Excerpt      string
		Width        int
		Related      []N
		Help         string
	}
)

// Export returns diagnostics as the public Finding.
func Export[F ~publicFinding[N], N ~publicNote](diagnostics ...Diagnostic) (findings []F) {
	for _, d := range diagnostics {
		var related []N
		for _, n := range d.Related {
			related = append(related, N{n.File, n.Line, n.Column, n.Message, n.Excerpt, n.Width})
		}
		findings = append(findings, F{d.ID, d.Warning, d.File, d.Line, d.Column, d.Message, d.Excerpt, d.Width, related, d.Help})
	}
	return findings
}

// Import is the inverse of Export.
func Import[F ~publicFinding[N], N ~publicNote](findings ...F) (diagnostics []Diagnostic) {
	for _, finding := range findings {
		f := publicFinding[N](finding)
		d := Diagnostic{Note: Note{Position{f.File, f.Line, f.Column}, f.Message, f.Excerpt, f.Width}, ID: f.ID, Warning: f.Warning, Help: f.Help}
		for _, note := range f.Related {
			n := publicNote(note)
			d.Related = append(d.Related, Note{Position{n.File, n.Line, n.Column}, n.Message, n.Excerpt, n.Width})
		}
		diagnostics = append(diagnostics, d)
	}
	return diagnostics
}

// AsPublic is set by the root package. It stores e in target if that points to a public Error.
var AsPublic func(e *Error, target any) bool

// As lets errors.As find the public Error in that of any package.
func (e *Error) As(target any) bool { return AsPublic != nil && AsPublic(e, target) }
