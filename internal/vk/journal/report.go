package journal

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

const countBytes = 8

// Create makes an empty journal in a folder that exists.
func Create(folder string) error {
	return errors.Join(
		os.WriteFile(filepath.Join(folder, countFile), make([]byte, countBytes), 0o600),
		os.WriteFile(filepath.Join(folder, entryFile), nil, 0o600))
}

// Report is what all the processes of a run have recorded.
type Report struct {
	Dispatches uint64    `json:"dispatches"`
	Findings   []Finding `json:"findings"` // in the order in which they first arose
}

// Finding is a diagnostic as it first arose, and the number of commands that had it.
type Finding struct {
	Diagnostic diag.Diagnostic
	First      Origin
	Count      int
}

// Read merges the journal in a folder.
func Read(folder string) (*Report, error) {
	count, err := os.ReadFile(filepath.Join(folder, countFile))
	if err != nil {
		return nil, err
	}
	report := &Report{Findings: []Finding{}}
	if _, err := binary.Decode(count, binary.NativeEndian, &report.Dispatches); err != nil {
		return nil, err
	}
	f, err := os.Open(filepath.Join(folder, entryFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, math.MaxInt32)
	index := map[string]int{}
	for lines.Scan() {
		var e entry
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			return nil, fmt.Errorf("%s is damaged, perhaps by a full disk: %w", f.Name(), err)
		}
		if i, known := index[e.Key]; known {
			report.Findings[i].Count++
		} else if e.Diagnostic != nil && e.Origin != nil {
			index[e.Key] = len(report.Findings)
			report.Findings = append(report.Findings, Finding{diag.Diagnostic(*e.Diagnostic), *e.Origin, 1})
		}
	}
	return report, lines.Err()
}

// MarshalJSON adds "count" and "first" to the usual form of a finding.
func (f Finding) MarshalJSON() ([]byte, error) {
	usual, err := json.Marshal(f.Diagnostic)
	if err != nil {
		return nil, err
	}
	first, err := json.Marshal(f.First)
	return fmt.Appendf(usual[:len(usual)-1], `,"count":%d,"first":%s}`, f.Count, first), err
}

// Explained returns the diagnostic with notes that tell where in the run it arose.
func (f Finding) Explained() diag.Diagnostic {
	d, o := f.Diagnostic, f.First
	d.Related = slices.Clip(d.Related)
	note := func(text string) { d.Related = append(d.Related, diag.Note{Message: text}) }

	where := "in " + o.String()
	if f.Count > 1 && d.ID == string(diag.DataRace) {
		// Later dispatches are not replayed, and their alarms name only one side of a race.
		where += fmt.Sprintf(", and in about %d more", f.Count-1)
	} else if f.Count > 1 {
		where += fmt.Sprintf(", and in %d more", f.Count-1)
	}
	note(where)
	if o.Capture != "" {
		note("that dispatch is saved in " + o.Capture)
	}
	return d
}

func (o Origin) String() string {
	text := "a command of " + o.Program
	if o.Dispatch != 0 {
		text = fmt.Sprintf("dispatch %d of %s", o.Dispatch, o.Program)
	}
	return text + o.Context()
}

// Context returns the pipeline and the labels, each after a comma.
func (o Origin) Context() (text string) {
	if o.Pipeline != "" {
		text += fmt.Sprintf(", pipeline %q", o.Pipeline)
	}
	if len(o.Labels) > 0 {
		text += fmt.Sprintf(", under %q", strings.Join(o.Labels, " > "))
	}
	return text
}
