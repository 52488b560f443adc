package source

import (
	"fmt"
	"io"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/qpa"
)

// CasesError says that a log has several compute shaders to choose from. It
// wraps a *diag.Error that shows the first few.
type CasesError struct {
	File  string
	Cases []string // in the log's order
}

func (e *CasesError) Error() string { return e.Unwrap().Error() }

func (e *CasesError) Unwrap() error {
	return diag.Errorf(diag.Usage, diag.Position{File: e.File}, "%d compute shaders to choose from: %s", len(e.Cases), someOf(e.Cases)).
		WithHelp("pick one with --case NAME; `lockstep info` lists them all")
}

func someOf(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// readLog finds the shader called want or, failing that, the only one whose
// name contains want. It stops reading at an exact match.
func readLog(name string, log io.Reader, want string) (Shader, error) {
	var (
		first   *qpa.Program
		matches []string
	)
	for p, err := range qpa.Programs(log) {
		switch {
		case err != nil:
			return Shader{}, Shader{File: name}.place(err)
		case want != "" && p.Name == want:
			return fromProgram(name, p)
		case strings.Contains(p.Name, want):
			if matches = append(matches, p.Name); first == nil {
				first = p
			}
		}
	}
	switch {
	case len(matches) > 1:
		return Shader{}, &CasesError{File: name, Cases: matches}
	case first != nil:
		return fromProgram(name, first)
	case want != "":
		return Shader{}, diag.Errorf(diag.Usage, diag.Position{File: name}, "no case %q has a compute shader in this log; `lockstep info` lists those that do", want)
	}
	return Shader{}, diag.Errorf(diag.Invalid, diag.Position{File: name}, "this dEQP log has no compute shader; it may have been written with --deqp-log-shader-sources=disable")
}

func fromProgram(name string, p *qpa.Program) (Shader, error) {
	if p.Cut {
		return Shader{}, diag.Errorf(diag.Invalid, diag.Position{File: name, Line: p.Line}, "the log is cut short inside the shader that begins here")
	}
	s := Shader{Language: Assembly, File: name, Line: p.Line, Text: p.Text()}
	if !p.Assembly {
		if s.Language, _ = languageOf("", s.Text); s.Language != HLSL {
			s.Language = GLSL
		}
	}
	return s, nil
}
