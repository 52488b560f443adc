package glslang

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/front/hlsl"
)

// maxErrors bounds the diagnostics kept from one log.
const maxErrors = 20

// neededMinor returns the latest SPIR-V 1.x that a log says the shader needs.
func neededMinor(log string) int {
	for minor := 6; minor > 0; minor-- {
		if strings.Contains(log, "SPIR-V 1."+strconv.Itoa(minor)) {
			return minor
		}
	}
	if strings.Contains(log, "not supported for current targeted SPIR-V version") {
		return 6
	}
	return 0
}

// failure turns glslang's log into diagnostics about the user's own lines.
func (j *job) failure(log string, exit *exec.ExitError) error {
	var placed, general []diag.Diagnostic
	for line := range strings.Lines(log) {
		message, ok := strings.CutPrefix(strings.TrimSpace(line), "ERROR: ")
		if !ok || strings.HasSuffix(message, "compilation terminated") || strings.HasSuffix(message, "No code generated.") {
			continue
		}
		if file, number, rest, ok := cutPlace(message); !ok {
			general = append(general, diag.Diagnostic{Note: diag.Note{Position: j.start(), Message: message}})
		} else if len(placed) < maxErrors {
			placed = append(placed, diag.Diagnostic{Note: j.note(file, number, rest)})
		}
	}
	switch {
	case len(placed) > 0: // link errors only follow from these
		return &diag.Error{Class: diag.Invalid, Diagnostics: placed}
	case len(general) > 0:
		return &diag.Error{Class: diag.Invalid, Diagnostics: general}
	}
	if err := j.checkRoom(); err != nil {
		return err
	}
	return diag.Errorf(diag.Usage, j.start(), "%s failed (%v): %s", j.tool, exit, messagesOf(log))
}

func messagesOf(log string) string { return strings.TrimSpace(strings.TrimPrefix(log, stdinName)) }

// interrupted returns why ctx ended, with what glslang had printed by then.
func interrupted(ctx context.Context, log string) error {
	const most = 2000 // bytes; the preprocessor prints the whole shader
	if log = messagesOf(log); log == "" {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w; glslang had printed: %s", context.Cause(ctx), strings.ToValidUTF8(log[max(len(log)-most, 0):], ""))
}

// start is the place for an error that is about the whole shader.
func (j *job) start() diag.Position {
	if j.Line > 1 {
		return diag.Position{File: j.File, Line: j.Line}
	}
	return diag.Position{File: j.File}
}

// cutPlace splits "FILE:LINE: MESSAGE". FILE may hold colons, as on Windows.
func cutPlace(s string) (file string, line int, message string, ok bool) {
	place, message, _ := strings.Cut(s, ": ")
	colon := strings.LastIndexByte(place, ':')
	line, err := strconv.Atoi(place[colon+1:])
	if colon < 0 || err != nil {
		return "", 0, "", false
	}
	return place[:colon], line, message, true
}

func (j *job) note(file string, line int, message string) diag.Note {
	note := diag.Note{Position: diag.Position{File: j.userName(file), Line: line}}
	if file == stdinName || file == "0" {
		note.File, note.Line, note.Excerpt = j.File, line+j.Line-1, textfile.Line(j.Text, line)
	} else {
		note.Excerpt = textfile.Line(j.included(note.File), line)
	}

	// A message begins with the token at fault, in quotes.
	message = strings.ReplaceAll(strings.Join(strings.Fields(message), " "), hlsl.Prefix, "")
	note.Message = strings.TrimPrefix(message, "'' : ")
	if token, _, ok := strings.Cut(strings.TrimPrefix(message, "'"), "' :"); ok && token != "" && strings.Count(note.Excerpt, token) == 1 {
		note.Column, note.Width = strings.Index(note.Excerpt, token)+1, len(token)
	}
	return note
}

// included returns the text of a file that the shader includes, or nothing if it cannot be read.
func (j *job) included(name string) string {
	if text, ok := j.Files[name]; ok {
		return text
	}
	data, _ := os.ReadFile(name)
	return textfile.Decode(data)
}
