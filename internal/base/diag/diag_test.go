package diag

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func race() Diagnostic {
	return Diagnostic{
		Note: Note{Position{"dir/a b.wgsl", 2, 8}, "a [link](x) races", "\t日本tile[i] = 1;", 7},
		ID:   string(DataRace), Help: "add a barrier",
		Related: []Note{{Position: Position{"dir/a b.wgsl", 3, 0}, Message: "the read"}},
	}
}

func TestPrinter(t *testing.T) {
	var out strings.Builder
	p := Printer{Out: &out, ReadFile: func(string) []byte { return []byte("\ufefffn f() {\r\n\t日本tile[i] = 1;\r\nx = tile[0];") }}
	stale := Diagnostic{Note: Note{Position{"b\x1b[2J", 2, 0}, "first\nerror: \u202esecond\xff", "OpNop\x07", 0}, Warning: true}
	p.Print(race(), stale)
	want := `dir/a b.wgsl:2:8: error: a [link](x) races [data-race]
   1 | fn f() {
   2 |     日本tile[i] = 1;
     |         ^~~~~~~
   3 | x = tile[0];
dir/a b.wgsl:3: note: the read
   3 | x = tile[0];
  help: add a barrier
b\x1b[2J:2: warning: first
    | error: \u202esecond\xff
   2 | OpNop\a
`
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}

func TestALongLineIsCutAroundItsColumn(t *testing.T) {
	var out strings.Builder
	line := strings.Repeat("é", 5000) + "X" + strings.Repeat("é", 5000)
	(&Printer{Out: &out}).Print(Diagnostic{Note: Note{Position{"a", 1, 10001}, "here", line, 1 << 30}})
	rows := strings.Split(out.String(), "\n")
	before, _, _ := strings.Cut(rows[1], "X")
	if len(rows[1]) > 2*excerptBytes || len([]rune(before)) != strings.Index(rows[2], "^") {
		t.Errorf("got:\n%s", &out)
	}
}

func TestJSON(t *testing.T) {
	got, err := json.Marshal(race())
	want := `{"kind":"data-race","severity":"error","message":"a [link](x) races","file":"dir/a b.wgsl","line":2,"column":8,` +
		`"excerpt":"\t日本tile[i] = 1;","related":[{"message":"the read","file":"dir/a b.wgsl","line":3}],"help":"add a barrier"}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestSARIF(t *testing.T) {
	var out strings.Builder
	var log sarifLog
	if err := WriteSARIF(&out, "v1", []Diagnostic{race(), race()}); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &log); err != nil {
		t.Fatal(err)
	}
	run := log.Runs[0]
	result := run.Results[0]
	if place := result.Locations[0].Physical; len(run.Tool.Driver.Rules) != 1 || place.Artifact.URI != "dir/a%20b.wgsl" ||
		place.Region != (sarifRegion{2, 4}) || result.Message.Text != "a \\[link\\](x) races\nadd a barrier" || result.Related[0].ID != 1 {
		t.Errorf("got %s", &out)
	}
}

func TestSARIFHasWhatGitHubRequires(t *testing.T) {
	findings := []Diagnostic{{}, {ID: "VUID-1"}, {ID: string(Expectation), Related: []Note{{Message: "nowhere"}}}}
	for _, kind := range Kinds {
		if _, described := rules[kind]; !described {
			t.Errorf("%s has no rule", kind)
		}
		findings = append(findings, Diagnostic{ID: string(kind)})
	}
	var out strings.Builder
	if err := WriteSARIF(&out, "v1", findings); err != nil || strings.Contains(out.String(), `"uri": ""`) || !strings.Contains(out.String(), "nowhere") {
		t.Fatalf("%v: %s", err, &out)
	}
	var log sarifLog
	if err := json.Unmarshal([]byte(out.String()), &log); err != nil || len(log.Runs[0].Tool.Driver.Rules) != len(findings) {
		t.Fatalf("%v: %s", err, &out)
	}
	for _, r := range log.Runs[0].Tool.Driver.Rules {
		if r.ID == "" || r.Title.Text == "" || r.Description.Text == "" || r.Help.Text == "" {
			t.Errorf("a rule is incomplete: %+v", r)
		}
	}
}

func TestIgnore(t *testing.T) {
	for text, want := range map[string]bool{
		"data-race": true, "data-race@3": true, "data-race@a b.wgsl": true, "data-race@./dir/a b.wgsl:2": true,
		"data-race@4": false, "data-race@b.wgsl:2": false, "uninitialized@2": false,
	} {
		if rule, err := ParseIgnore(text); err != nil || rule.Matches(race()) != want {
			t.Errorf("%s: %v, and matching is not %v", text, err, want)
		}
	}
	for _, text := range []string{"race", "hang", ""} {
		if _, err := ParseIgnore(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
	for comment, want := range map[string]bool{"/* lockstep:ignore uninitialized,data-race */": true, "// lockstep:ignore hang": false, "// data-race": false} {
		d := race()
		if d.Related[0].Excerpt = "x = tile[0]; " + comment; d.IgnoredInSource() != want {
			t.Errorf("%s: want %v", comment, want)
		}
	}
}

func TestDiagnosticPrintsAsText(t *testing.T) {
	d := Diagnostic{Note: Note{Position: Position{"a.wgsl", 3, 5}, Message: "a write"}, ID: "data-race", Related: []Note{{Message: "a read"}}}
	if got, want := fmt.Sprint(d), "a.wgsl:3:5: a write [data-race]\n\ta read"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
