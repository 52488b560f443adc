package report

import (
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
)

func TestNearest(t *testing.T) {
	names := []string{"length", "workgroupBarrier", "vec3f", "min", "mix"}
	for typo, want := range map[string]string{
		"lenght": "length", "WorkgroupBarrier": "workgroupBarrier", "vec3": "vec3f", "mim": "min", "barrier": "", "x": "", "length": "",
	} {
		if got := nearest(typo, names); got != want {
			t.Errorf("%s: got %q, want %q", typo, got, want)
		}
	}
}

func TestNoteKeepsToOneLine(t *testing.T) {
	f := NewFile("a", "one\r\ntwo words\rthree")
	for span, want := range map[Span]diag.Note{
		{0, 3}:   {Position: diag.Position{File: "a", Line: 1, Column: 1}, Excerpt: "one", Width: 3},
		{9, 18}:  {Position: diag.Position{File: "a", Line: 2, Column: 5}, Excerpt: "two words", Width: 5},
		{20, 20}: {Position: diag.Position{File: "a", Line: 3, Column: 6}, Excerpt: "three", Width: 1},
	} {
		if got := f.Note(span, ""); got != want {
			t.Errorf("%v: got %+v, want %+v", span, got, want)
		}
	}
}

func TestPositionsInAnyOrder(t *testing.T) {
	const text = "a\n\nbc\r\nd\r\re\nf\r"
	lines := []int{1, 1, 2, 3, 3, 3, 3, 4, 4, 5, 6, 6, 7, 7, 8}
	f := NewFile("a", text)
	for first := range lines {
		for second := range lines {
			for _, at := range []int{first, second} {
				if got := f.Position(Span{Start: int32(at)}).Line; got != lines[at] {
					t.Fatalf("of bytes %d and %d, %d is on line %d, want %d", first, second, at, got, lines[at])
				}
			}
		}
	}
}

func TestTryLetsOtherPanicsThrough(t *testing.T) {
	defer func() {
		if r := recover(); r != "bug" {
			t.Errorf("recovered %v", r)
		}
	}()
	l := List{File: NewFile("a", "text")}
	if l.Try(func() { l.Failf(Span{}, "wrong") }) || !l.Failed() {
		t.Error("an abandoned attempt counts as finished")
	}
	l.Try(func() { panic("bug") })
}
