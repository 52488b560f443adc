package amber

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/front/source"
)

// Script is a parsed script of either dialect. It can be run any number of
// times, also at once: each run has its own buffers.
type Script struct {
	*file
	buffers   []*buffer
	pipelines []*pipeline
	commands  []command
	virtual   map[string]string // VIRTUAL_FILEs, for #include

	robust       bool // robustBufferAccess is required
	marked       bool // some buffer is UNSET
	fenceTimeout int  // in milliseconds; zero for none
	warnings     []diag.Diagnostic
}

// buffer is a buffer or an image as declared. Its bytes belong to a run.
type buffer struct {
	name    token
	index   int // in Script.buffers
	element *element
	size    int
	reach   int          // the end of the furthest write, to which it grows
	image   texel.Layout // its Width is zero unless the buffer has a shape
	fill    func([]byte) // gives the bytes their first values, if not zero
}

// shader is a SHADER command or a shader section.
type shader struct {
	source.Shader
	name      token
	stage     string
	targetEnv string
}

// pipeline is a compute pipeline.
type pipeline struct {
	name         token
	shader       *shader
	entry        string // empty for the default
	constants    lockstep.Specialization
	optimization []string // flags for spirv-opt
	subgroup     subgroupControl
	bindings     *bindings
}

type subgroupControl struct {
	size int // or one of the constants below
	full bool
}

const (
	anySubgroupSize = -iota
	minSubgroupSize
	maxSubgroupSize
)

// bindings is what is bound to a pipeline.
type bindings struct {
	slots map[slot][]descriptor
	push  *buffer
}

type slot struct{ set, binding uint32 }

// descriptor is one element of a binding.
type descriptor struct {
	at        token
	kind      lockstep.ResourceKind
	buffer    *buffer
	sampler   *lockstep.Sampler
	offset    int // the dynamic offset and the descriptor's own, added
	length    int // negative for the rest of the buffer
	baseLevel int
}

// command is one step of a script.
type command interface{ run(*runner) error }

// Load reads and parses the script at path.
func Load(path string) (*Script, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Parse(path, f)
}

// Parse parses a script. The name appears in diagnostics, and the files that
// the script names are looked for beside it. A script that needs what lockstep
// lacks, such as graphics, gives an error of class [lockstep.Unsupported].
func Parse(name string, r io.Reader) (script *Script, err error) {
	defer diag.Recover(&err)
	defer func() {
		if value := recover(); value != nil {
			b, ok := value.(bailout)
			if !ok {
				panic(value)
			}
			script, err = nil, b.err
		}
	}()
	data, err := textfile.ReadAll(name, r)
	if err != nil {
		return nil, err
	}
	dialect, text := source.Script(textfile.Decode(data))
	f := &file{name, text}
	p := parser{scanner: newScanner(f), script: &Script{file: f}}
	switch dialect {
	case source.AmberScript:
		parseAmberScript(p)
	case source.VkScript:
		parseVkScript(p)
	default:
		if err := source.CheckText(name, text); err != nil {
			return nil, err
		}
		return nil, diag.Errorf(diag.Invalid, diag.Position{File: name}, "not a script").
			WithHelp("AmberScript begins with #!amber, and VkScript with a section such as [compute shader]")
	}
	return p.script, nil
}

// parser is what the parsers of the two dialects share.
type parser struct {
	scanner
	script    *Script
	allocated int
	hexIsBits bool // a hexadecimal literal gives the bits of a float, not its value
	warned    bool
}

func (p *parser) add(c command) { p.script.commands = append(p.script.commands, c) }

func (p *parser) newBuffer(name token) *buffer {
	b := &buffer{name: name, index: len(p.script.buffers)}
	p.script.buffers = append(p.script.buffers, b)
	return b
}

// reserve returns the product of factors, having counted that many bytes
// against the script's limit.
func (p *parser) reserve(at token, factors ...int) int {
	size := 1
	for _, factor := range factors {
		if factor != 0 && size > (limits.ScriptMemory-p.allocated)/factor {
			panic(bailout{p.errorf(diag.Limit, at, "the script's buffers take more than the limit of %d GiB", limits.ScriptMemory>>30)})
		}
		size *= factor
	}
	p.allocated += size
	return size
}

// value reads t as a value for s. Amber keeps the low bits of an integer that
// does not fit, and scripts may count on it, so that is only worth a warning.
func (p *parser) value(t token, s scalar) number {
	n := p.number(t)
	switch {
	case s.kind == floating:
		if p.hexIsBits && n.integer && len(t.text) > 2 && t.text[1] == 'x' {
			n.float = s.float(n.bits)
		}
	case !n.integer:
		p.fail(t, "expected an integer, found %v", t)
	case !s.fits(n) && !p.warned:
		warning := p.errorf(diag.Invalid, t, "%s does not fit in %d bits, and is taken as %s", t.text, 8*s.size, s.format(s.encode(n))).Diagnostics[0]
		warning.Warning, p.warned = true, true
		p.script.warnings = append(p.script.warnings, warning)
	}
	return n
}

// literals is the values at the end of a statement, which may be millions. Only
// a message needs their tokens, so those are scanned again.
type literals struct {
	bits []uint64
	from scanner
}

func (l literals) token(i int) token {
	for range i {
		l.from.next()
	}
	return l.from.next()
}

// values consumes the rest of the statement as scalars of e.
func (p *parser) values(e *element, encode func(scalar, number) uint64) literals {
	l := literals{from: p.scanner}
	for {
		before := p.scanner
		t := p.next()
		if t.endsStatement() && l.bits != nil {
			p.scanner = before
			return l
		}
		s := e.locate(len(l.bits))
		l.bits = append(l.bits, encode(s, p.value(t, s)))
	}
}

// readFile returns the path and the content of a file that the script names.
func (p *parser) readFile(name token) (string, []byte) {
	path := p.pathOf(name)
	data, err := readRegular(path)
	if err != nil {
		panic(bailout{p.errorf(diag.Usage, name, "%v", err)})
	}
	return path, data
}

func (p *parser) pathOf(name token) string {
	path := filepath.FromSlash(name.text)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(p.script.name), path)
}

// readRegular refuses a device or a pipe, which might never end.
func readRegular(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(path + " is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return textfile.ReadAll(path, f)
}
