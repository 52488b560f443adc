package report

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
)

func TestLineDirectives(t *testing.T) {
	f := NewFile("k", "a\r\n// #line 3 \"b c\"\r\nb\r\nx // #line 9\r\n//#line 0\r\n\t// #line 1\r\nc")
	f.FollowDirectives()
	for text, want := range map[int32]diag.Position{0: {File: "k", Line: 1, Column: 1}, 21: {File: "b c", Line: 3, Column: 1}, int32(len(f.Text) - 1): {File: "b c", Line: 1, Column: 1}} {
		if got := f.Origin(Span{text, text + 1}); got != want {
			t.Errorf("byte %d is at %v, want %v", text, got, want)
		}
	}
	if got, want := f.Sources(), []Source{{"k", "a"}, {"b c", "c\n\nb\nx // #line 9"}}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzLineDirectives(f *testing.F) {
	f.Add("a\n// #line 999999999 \"b\"\nc\r// #line 2\n")
	f.Fuzz(func(t *testing.T, text string) {
		file := NewFile("k", text)
		file.FollowDirectives()
		sources := file.Sources()
		for i := range int32(len(text)) {
			at := file.Origin(Span{i, i + 1})
			if at.Line < 1 || !slices.ContainsFunc(sources, func(s Source) bool { return s.Name == at.File }) {
				t.Fatalf("byte %d is at %v", i, at)
			}
		}
	})
}
