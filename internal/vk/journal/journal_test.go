//go:build unix

package journal

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
)

func findingAt(kind diag.Kind, line int) diag.Diagnostic {
	return diag.Diagnostic{ID: string(kind), Note: diag.Note{Position: diag.Position{File: "a,b.comp", Line: line}, Message: "bad", Width: 3}}
}

func settingsOf(t *testing.T, variables map[string]string) Settings {
	t.Helper()
	s, err := ReadSettings(func(name string) string { return variables[name] })
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheJournalsOfARunAreMerged(t *testing.T) {
	folder := t.TempDir()
	if err := Create(folder); err != nil {
		t.Fatal(err)
	}
	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() {
			j := Open(Settings{Folder: folder}, io.Discard)
			for range 100 {
				j.Record(Origin{Dispatch: j.NextDispatch(), Pipeline: "blur"}, []diag.Diagnostic{findingAt(diag.DataRace, 1), findingAt(diag.DataRace, 2)})
			}
		})
	}
	processes.Wait()
	report, err := Read(folder)
	if err != nil || report.Dispatches != 400 || len(report.Findings) != 2 {
		t.Fatalf("got %+v, %v", report, err)
	}
	for _, f := range report.Findings {
		text, err := json.Marshal(f)
		if f.Diagnostic.Width != 3 || err != nil || !strings.Contains(string(text), `"severity":"error"`) || !strings.Contains(string(text), `"count":400,"first":{`) {
			t.Errorf("got %+v, and %s, %v", f, text, err)
		}
	}
}

func TestWithoutAFolderEachFindingIsPrintedOnce(t *testing.T) {
	for _, folder := range []string{"", "gone"} {
		var out strings.Builder
		j := Open(Settings{Folder: folder}, &out)
		for range 2 {
			origin := Origin{Dispatch: j.NextDispatch(), Pipeline: "blur", Labels: []string{"frame", "\x1b[2J"}}
			j.Record(origin, []diag.Diagnostic{findingAt(diag.DataRace, 1)})
		}
		for _, want := range []string{"[data-race]", "in dispatch 1 of", `pipeline "blur", under "frame > \x1b[2J"`} {
			if strings.Count(out.String(), want) != 1 {
				t.Errorf("want %s once in\n%s", want, &out)
			}
		}
	}
}

func TestJudge(t *testing.T) {
	j := Open(settingsOf(t, map[string]string{IgnoreVariable: JoinIgnores([]string{"uninitialized", "data-race@a,b.comp:1"})}), io.Discard)
	got := j.Judge([]diag.Diagnostic{findingAt(diag.DataRace, 1), findingAt(diag.DataRace, 2), findingAt(diag.Uninitialized, 3), findingAt(diag.OutOfBounds, 4)})
	if len(got) != 2 || got[0].Line != 2 || got[1].Line != 4 {
		t.Errorf("got %+v", got)
	}
}

func TestTimeouts(t *testing.T) {
	for want, variables := range map[time.Duration]map[string]string{
		DefaultTimeout:        nil,
		DefaultCheckedTimeout: {CheckVariable: "1"},
		0:                     {CheckVariable: "1", TimeoutVariable: "0"},
	} {
		if got := settingsOf(t, variables).Timeout; got != want {
			t.Errorf("%v: got %v, want %v", variables, got, want)
		}
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for variable, value := range map[string]string{
		CheckVariable: "yes", EngineVariable: "vulkan", SubgroupSizeVariable: "48", ThreadsVariable: "-1",
		TimeoutVariable: "10", IgnoreVariable: "hang", CaptureFilterVariable: "(",
	} {
		_, err := ReadSettings(func(name string) string { return map[string]string{variable: value}[name] })
		if e, ok := errors.AsType[*SettingError](err); !ok || e.Variable != variable {
			t.Errorf("%s=%s: got %v", variable, value, err)
		}
	}
}
