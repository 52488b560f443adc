package journal

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep"
)

// coverageFile has a list of points on each line, appended as the entries are.
const coverageFile = "coverage"

// covered is what a process has written of its coverage.
type covered struct {
	file    *os.File
	changes uint64
	ran     []bool // as Coverage.Points
}

func (j *Journal) openCoverage() (err error) {
	if j.covered.file, err = os.OpenFile(filepath.Join(j.Folder, coverageFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		j.Coverage = new(lockstep.Coverage)
	}
	return err
}

// RecordCoverage writes down the points that are new, or have newly run.
func (j *Journal) RecordCoverage() error {
	if j.Coverage == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	c, changes := &j.covered, j.Coverage.Changes()
	if changes == c.changes {
		return nil
	}
	var news []lockstep.CoveragePoint
	for i, p := range j.Coverage.Points() {
		if i == len(c.ran) {
			c.ran = append(c.ran, !p.Ran)
		}
		if c.ran[i] != p.Ran {
			c.ran[i], news = p.Ran, append(news, p)
		}
	}
	c.changes = changes
	return json.NewEncoder(c.file).Encode(news)
}

// ReadCoverage merges that of all the processes of a run.
func ReadCoverage(folder string) (*lockstep.Coverage, error) {
	merged := new(lockstep.Coverage)
	f, err := os.Open(filepath.Join(folder, coverageFile))
	if errors.Is(err, fs.ErrNotExist) { // no process has used the driver
		return merged, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	for lines := json.NewDecoder(f); ; {
		var points []lockstep.CoveragePoint
		if err := lines.Decode(&points); err == io.EOF {
			return merged, nil
		} else if err != nil {
			return nil, err
		}
		merged.Add(points...)
	}
}
