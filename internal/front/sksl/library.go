package sksl

import (
	_ "embed" // for libraryText
	"strings"

	"github.com/lockstep/lockstep/internal/front/report"
)

//go:embed library.sksl
var libraryText string

// library returns the functions of library.sksl by name. Few programs call any,
// so it is compiled only when a call finds nothing else.
func (c *compiler) library() map[string]overloads {
	if c.libraryFunctions != nil {
		return c.libraryFunctions
	}
	l := newCompiler(&report.List{File: report.NewFile("library.sksl", libraryText)})
	l.libraryFunctions = map[string]overloads{}
	for l.scan(); l.peek().kind != endOfFile; {
		l.globalDeclaration()
	}
	for _, f := range l.functions {
		if f.Sourceless = true; !strings.HasPrefix(f.Name, "_") {
			l.libraryFunctions[f.Name] = append(l.libraryFunctions[f.Name], f)
		}
	}
	c.libraryFunctions = l.libraryFunctions
	return c.libraryFunctions
}
