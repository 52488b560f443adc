package adapter

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-dap"

	"github.com/lockstep/lockstep/internal/cpu/debug"
	"github.com/lockstep/lockstep/internal/ir"
)

// source is a text that statements are in. Its reference is one more than its index in server.sources.
type source struct {
	file         string
	disassembled bool // it has a line for each instruction
}

func sourceOf(p debug.Place) source { return source{p.File, p.Line == 0} }

func lineOf(p debug.Place) int { return cmp.Or(p.Line, p.Instruction+1) }

// describeSource gives the path of a file that is at hand. The client has to ask for any other text.
func (s *server) describeSource(src source) *dap.Source {
	name := filepath.Base(src.file)
	if path, err := filepath.Abs(src.file); err == nil && !src.disassembled {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return &dap.Source{Name: name, Path: path}
		}
	}
	if !slices.Contains(s.sources, src) {
		s.sources = append(s.sources, src)
	}
	return &dap.Source{Name: name, SourceReference: slices.Index(s.sources, src) + 1}
}

// isSource reports whether the client means src.
func (s *server) isSource(given dap.Source, src source) bool {
	own := s.describeSource(src)
	if own.Path == "" {
		return own.SourceReference == given.SourceReference
	}
	a, _ := os.Stat(own.Path)
	b, _ := os.Stat(given.Path)
	return os.SameFile(a, b)
}

func (s *server) sourceText(reference int) (any, error) {
	const linesAfter, mostLines = 1000, 1 << 20
	if reference < 1 || reference > len(s.sources) {
		return nil, fmt.Errorf("there is no source %d", reference)
	}
	src, last := s.sources[reference-1], 0
	for place := range s.statements {
		if sourceOf(place) == src {
			last = max(last, min(lineOf(place), mostLines))
		}
	}
	var text strings.Builder
	for n := 1; n <= last+linesAfter; n++ {
		line, _ := s.launched.Line(src.file, n)
		if src.disassembled && n <= last {
			line = s.launched.PlaceOf(ir.Site{Instruction: n - 1}).Source
		}
		text.WriteString(line + "\n")
	}
	return dap.SourceResponseBody{Content: strings.TrimRight(text.String(), "\n") + "\n"}, nil
}
