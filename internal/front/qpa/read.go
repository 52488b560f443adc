// Package qpa reads shaders from the logs of dEQP, the harness of the Vulkan
// CTS, and writes test results in the same format.
//
// A log is a series of XML documents, one for each case, between lines that
// begin with '#'. Logs reach gigabytes, end in mid-element when a driver
// crashes, and hold bytes that XML forbids, so the reader is no XML parser. It
// looks only for the few tags around shader text, which is safe because dEQP
// escapes every '<' that does not open a tag.
package qpa

import (
	"bufio"
	"bytes"
	"html"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// Program is a compute shader of a test case.
type Program struct {
	// Name is the path of the case. Where a case has several compute shaders,
	// a colon and the program's own name follow.
	Name     string
	Assembly bool // SPIR-V assembly, as opposed to the GLSL or HLSL it came from
	Line     int  // of the log, where the text begins
	Cut      bool // the log or the case ends inside the text

	section string
	escaped []byte
}

// Text returns the shader.
func (p *Program) Text() string {
	return html.UnescapeString(strings.ReplaceAll(string(p.escaped), "\r\n", "\n"))
}

// Programs yields the compute shaders of a log, holding one case in memory at a
// time. dEQP logs a source and then its disassembly; only the latter is yielded,
// being what the driver was given.
func Programs(log io.Reader) iter.Seq2[*Program, error] {
	return func(yield func(*Program, error) bool) {
		r := reader{in: bufio.NewReaderSize(log, 1<<16), line: 1}
		for {
			programs, err := r.nextCase()
			for _, p := range programs {
				if !yield(p, nil) {
					return
				}
			}
			if err != nil {
				if err != io.EOF {
					yield(nil, err)
				}
				return
			}
		}
	}
}

type reader struct {
	in      *bufio.Reader
	line    int
	midLine bool // the last chunk ended before its line did

	name     string // of the current case
	section  string // name of the latest program section
	compute  bool   // inside a ComputeShader element
	open     *Program
	held     int // bytes of shader text in the current case
	programs []*Program
}

// nextCase reads to the end of a case and returns its programs.
func (r *reader) nextCase() ([]*Program, error) {
	for {
		chunk, err := r.in.ReadSlice('\n')
		rest, boundary := cutBoundary(chunk)
		if boundary && !r.midLine {
			programs := r.endCase()
			r.name = string(bytes.TrimSpace(rest))
			r.line++
			return programs, eofOrFailure(err)
		}
		r.scan(chunk)
		if r.held > limits.SourceBytes {
			return nil, diag.Errorf(diag.Limit, diag.Position{}, "the shaders of case %s take more than %d bytes", r.name, limits.SourceBytes)
		}
		if r.midLine = err == bufio.ErrBufferFull; !r.midLine {
			r.line++
		}
		if err = eofOrFailure(err); err != nil {
			return r.endCase(), err
		}
	}
}

func eofOrFailure(err error) error {
	if err == bufio.ErrBufferFull {
		return nil
	}
	return err
}

// cutBoundary reports whether a line begins or ends a case, with the name of
// the case that it begins.
func cutBoundary(line []byte) (name []byte, ok bool) {
	if len(line) == 0 || line[0] != '#' {
		return nil, false
	}
	if name, ok := bytes.CutPrefix(line, []byte("#beginTestCaseResult")); ok {
		return name, true
	}
	return nil, bytes.HasPrefix(line, []byte("#endTestCaseResult")) || bytes.HasPrefix(line, []byte("#terminateTestCaseResult"))
}

func (r *reader) scan(chunk []byte) {
	for {
		text, rest, found := bytes.Cut(chunk, []byte("<"))
		if r.open != nil {
			r.open.escaped = append(r.open.escaped, text...)
			r.held += len(text)
		}
		if !found {
			return
		}
		r.closeProgram()
		var tag []byte
		tag, chunk, _ = bytes.Cut(rest, []byte(">"))
		r.tag(tag)
	}
}

func (r *reader) tag(tag []byte) {
	name, attributes, _ := bytes.Cut(tag, []byte(" "))
	switch string(name) {
	case "TestCaseResult":
		if r.name == "" {
			r.name = attribute(attributes, "CasePath")
		}
	case "Section":
		if strings.HasPrefix(attribute(attributes, "Description"), "Program: ") {
			r.section = attribute(attributes, "Name")
		}
	case "ComputeShader":
		r.compute = true
	case "/ComputeShader":
		r.compute = false
	case "ShaderSource":
		if r.compute {
			r.open = &Program{Line: r.line, section: r.section}
		}
	case "SpirVAssemblySource":
		r.open = &Program{Line: r.line, section: r.section, Assembly: true}
	}
}

func attribute(attributes []byte, name string) string {
	_, rest, _ := bytes.Cut(attributes, []byte(name+`="`))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return html.UnescapeString(string(value))
}

// closeProgram keeps the shader being read, if it is a compute shader.
func (r *reader) closeProgram() {
	p := r.open
	r.open = nil
	if p == nil || len(bytes.TrimSpace(p.escaped)) == 0 || p.Assembly && !bytes.Contains(p.escaped, []byte("GLCompute")) {
		return
	}
	if n := len(r.programs); n > 0 && p.Assembly {
		if last := r.programs[n-1]; last.section == p.section && (p.section != "" || !last.Assembly) {
			if !p.Cut {
				r.programs[n-1] = p
			}
			return
		}
	}
	r.programs = append(r.programs, p)
}

func (r *reader) endCase() []*Program {
	if r.open != nil {
		r.open.Cut = true
		r.closeProgram()
	}
	programs := r.programs
	taken := map[string]bool{"": true}
	for i, p := range programs {
		p.Name = r.name
		if len(programs) > 1 {
			own := p.section
			if taken[own] {
				own += strconv.Itoa(i + 1)
			}
			taken[own] = true
			p.Name += ":" + own
		}
	}
	*r = reader{in: r.in, line: r.line}
	return programs
}
