package coverage

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// WriteLCOV writes a tracefile, as geninfo(1) describes it, in which each count is 1 or 0.
// Modules without lines are left out.
func WriteLCOV(w io.Writer, points []lockstep.CoveragePoint) error {
	out := bufio.NewWriter(w)
	var file string
	var all, branches Count
	endFile := func() {
		if all.Total > 0 {
			fmt.Fprintf(out, "BRF:%d\nBRH:%d\nLF:%d\nLH:%d\nend_of_record\n", branches.Total, branches.Ran, all.Total, all.Ran)
		}
		all, branches = Count{}, Count{}
	}
	digit := map[bool]string{false: "0", true: "1"}
	for l := range lines(points) {
		if l.isInstruction {
			continue
		}
		if l.file != file || all.Total == 0 {
			endFile()
			file = l.file
			fmt.Fprintf(out, "TN:\nSF:%s\n", diag.Escape(locate(file)))
		}
		all.add(l.ran())
		fmt.Fprintf(out, "DA:%d,%s\n", l.number, digit[l.ran()])
		for _, p := range l.points {
			if p.Kind != lockstep.BranchPoint {
				continue
			}
			taken := digit[p.Ran]
			if branches.add(p.Ran); !l.ran() {
				taken = "-"
			}
			fmt.Fprintf(out, "BRDA:%d,%d,%d,%s\n", l.number, p.Index, p.Way, taken)
		}
	}
	endFile()
	return out.Flush()
}

// locate returns the absolute path of a file that exists, so that genhtml can run in any folder.
func locate(file string) string {
	if path, err := filepath.Abs(file); err == nil {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return file
}
