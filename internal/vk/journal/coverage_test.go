package journal

import (
	"io"
	"slices"
	"testing"

	"github.com/lockstep/lockstep"
)

func TestCoverageIsMergedOverProcesses(t *testing.T) {
	folder := t.TempDir()
	if err := Create(folder); err != nil {
		t.Fatal(err)
	}
	point := func(line int, ran bool) lockstep.CoveragePoint {
		return lockstep.CoveragePoint{Kind: lockstep.StatementPoint, File: "k.comp", Line: line, Ran: ran}
	}
	for _, line := range []int{3, 1} {
		j := Open(Settings{Folder: folder, Covers: true}, io.Discard)
		for _, news := range [][]lockstep.CoveragePoint{{point(1, false), point(2, false), point(3, false)}, {point(line, true)}, nil} {
			j.Coverage.Add(news...)
			if err := j.RecordCoverage(); err != nil {
				t.Fatal(err)
			}
		}
	}
	merged, err := ReadCoverage(folder)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := merged.Points(), []lockstep.CoveragePoint{point(1, true), point(2, false), point(3, true)}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
