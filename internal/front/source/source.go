// Package source works out what a user's file is, and turns the shader in it
// into a SPIR-V module whose positions are those of that file.
package source

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/spirv"
)

// Shader is the text of one shader, and its place in a file.
type Shader struct {
	Language Language
	File     string
	Line     int    // of File, where Text begins; zero means 1
	Text     string // with Unix line ends; for Binary, the bytes
}

// Placed returns Text after as many empty lines as put it where it is in File.
// Whatever reads that counts the user's lines without knowing of the rest.
func (s Shader) Placed() string {
	return strings.Repeat("\n", max(s.Line, 1)-1) + s.Text
}

// headBytes is how much of a stream is seen before deciding that it is a log.
const headBytes = 4096

// Read reads the shader of the file called name. If the file is a dEQP log,
// testCase picks one of its shaders, and may be empty if it has only one.
func Read(name string, r io.Reader, testCase string) (Shader, error) {
	in := bufio.NewReaderSize(textfile.NewReader(r), headBytes)
	head, err := in.Peek(headBytes)
	if err != nil && err != io.EOF {
		return Shader{}, err
	}
	if !spirv.IsBinary(head) && identify(string(head)).kind == logFile {
		return readLog(name, in, testCase)
	}
	if testCase != "" {
		return Shader{}, diag.Errorf(diag.Usage, diag.Position{File: name}, "a case can be picked only from a dEQP log")
	}
	data, err := textfile.ReadRest(name, in, r)
	if err != nil {
		return Shader{}, err
	}
	if spirv.IsBinary(data) {
		return Shader{Language: Binary, File: name, Text: string(data)}, nil
	}
	return fromText(name, textfile.Decode(data))
}

func fromText(name, text string) (Shader, error) {
	at := diag.Position{File: name}
	if extensionOf(name) == ".slang" { // which would pass for HLSL, and mean something else
		return Shader{}, diag.Errorf(diag.Unsupported, at, "Slang source is not supported").
			WithHelp("run the module that its compiler makes: slangc %s -target spirv -fvk-use-entrypoint-name -g1 -o shader.spv", name)
	}
	if !slices.Contains(sourceExtensions(), extensionOf(name)) && startsAsHex(text) {
		return Shader{Language: Hex, File: name, Text: text}, nil
	}
	found := identify(text)
	switch found.kind {
	case assemblyFile:
		return Shader{Language: Assembly, File: name, Text: found.clean(text)}, nil
	case amberScriptFile, vkScriptFile:
		return Shader{}, diag.Errorf(diag.Usage, at, "this is an Amber script, not a shader").WithHelp("scripts are run by `lockstep test`")
	}
	language, ok := languageOf(name, text)
	if err := CheckText(name, text); err != nil && language != Binary {
		return Shader{}, err
	}
	if !ok {
		return Shader{}, diag.Errorf(diag.Invalid, at, "not SPIR-V, SPIR-V assembly or a dEQP log").
			WithHelp("source is known by the end of its name: %s", strings.Join(sourceExtensions(), ", "))
	}
	return Shader{Language: language, File: name, Text: text}, nil
}

// CheckText says why a decoded file cannot be in any language, if it cannot.
func CheckText(name, text string) error {
	switch at := (diag.Position{File: name}); {
	case strings.TrimSpace(text) == "":
		return diag.Errorf(diag.Invalid, at, "the file is empty")
	case strings.Contains(text, "\x00"):
		return diag.Errorf(diag.Invalid, at, "not SPIR-V, and not text either: the file holds zero bytes").WithHelp("text in UTF-16 needs a byte-order mark")
	}
	return nil
}
