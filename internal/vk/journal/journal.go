package journal

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// The files of a journal's folder.
const (
	// countFile holds the number of dispatches, which all processes map and add to.
	countFile = "dispatches"
	// entryFile has an entry on each line. Each is appended by one write, which
	// keeps those of several processes apart.
	entryFile = "findings"
)

// entry is one occurrence of a finding. Only a process's first has the details.
type entry struct {
	Key        string
	Diagnostic *storedDiagnostic `json:",omitempty"`
	Origin     *Origin           `json:",omitempty"`
}

// storedDiagnostic has all the fields in its JSON, and not the form that users see.
type storedDiagnostic diag.Diagnostic

// Origin tells which command a finding arose in, in the application's own words.
type Origin struct {
	Program  string   `json:"program"`            // Record sets it
	Dispatch uint64   `json:"dispatch,omitempty"` // from NextDispatch; zero for another command
	Pipeline string   `json:"pipeline,omitempty"`
	Labels   []string `json:"labels,omitempty"` // the open ones, outermost first
	// Capture is the folder that the dispatch was saved in.
	Capture string `json:"capture,omitempty"`
}

// Journal is one process's way to report. It is safe for concurrent use.
type Journal struct {
	Settings
	// Coverage is for every pipeline to add to, if it is wanted.
	Coverage *lockstep.Coverage

	dispatches *atomic.Uint64
	stderr     io.Writer
	entries    *os.File // nil without a folder

	mu      sync.Mutex
	seen    map[string]int // how often, by key
	covered covered
}

// Open returns the journal that the settings name. A process that cannot reach
// it, such as one that outlives the run, says so and prints its own findings.
func Open(settings Settings, stderr io.Writer) *Journal {
	j := &Journal{Settings: settings, dispatches: new(atomic.Uint64), stderr: stderr, seen: map[string]int{}}
	if settings.Folder == "" {
		return j
	}
	counter, err := mapCounter(filepath.Join(settings.Folder, countFile))
	if err == nil {
		j.dispatches = counter
		j.entries, err = os.OpenFile(filepath.Join(settings.Folder, entryFile), os.O_WRONLY|os.O_APPEND, 0)
	}
	if err == nil && settings.Covers {
		err = j.openCoverage()
	}
	if err != nil {
		fmt.Fprintf(stderr, "lockstep: this process cannot report to lockstep exec: %s\n", diag.Escape(err.Error()))
	}
	return j
}

// mapCounter shares the number in a file. Counting a dispatch then needs no system
// call, and outlasts a crash.
func mapCounter(path string) (*atomic.Uint64, error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	counter, err := mapShared(f, countBytes)
	return (*atomic.Uint64)(counter), err
}

// NextDispatch counts a dispatch, and returns its number in the whole run, from 1.
func (j *Journal) NextDispatch() uint64 { return j.dispatches.Add(1) }

// Judge drops the findings that are to be ignored, in place.
func (j *Journal) Judge(findings []diag.Diagnostic) []diag.Diagnostic {
	return slices.DeleteFunc(findings, func(d diag.Diagnostic) bool {
		return slices.ContainsFunc(j.Ignore, func(rule diag.Ignore) bool { return rule.Matches(d) })
	})
}

// Record writes down the findings of one command, which Judge has seen.
func (j *Journal) Record(origin Origin, findings []diag.Diagnostic) {
	origin.Program = programName()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, d := range findings {
		e := entry{Key: keyOf(d)}
		j.seen[e.Key]++
		isNew := j.seen[e.Key] == 1
		if isNew {
			e.Diagnostic, e.Origin = (*storedDiagnostic)(&d), &origin
		}
		written := j.entries != nil && json.NewEncoder(j.entries).Encode(e) == nil
		if isNew && !written {
			(&diag.Printer{Out: j.stderr}).Print(Finding{d, origin, 1}.Explained())
		}
	}
}

var programName = sync.OnceValue(func() string {
	path, _ := os.Executable() // the name only helps the reader
	return filepath.Base(path)
})

// keyOf is the same for findings of one kind and severity at the same places.
func keyOf(d diag.Diagnostic) string {
	hash := sha256.New()
	fmt.Fprintln(hash, d.ID, d.Warning)
	for _, note := range append([]diag.Note{d.Note}, d.Related...) {
		fmt.Fprintf(hash, "%q %q\n", note.Position, note.Excerpt)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
