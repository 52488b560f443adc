package textfile

import "testing"

func TestDecode(t *testing.T) {
	for name, data := range map[string]string{
		"plain":    "é\nb",
		"CRLF":     "é\r\nb",
		"CR":       "é\rb",
		"BOM":      "\xef\xbb\xbfé\nb",
		"UTF-16LE": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00",
		"UTF-16BE": "\xfe\xff\x00\xe9\x00\n\x00b",
	} {
		if got := Decode([]byte(data)); got != "é\nb" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestLine(t *testing.T) {
	for n, want := range []string{"", "a", "", "c", ""} {
		if got := Line("a\n\nc", n); got != want {
			t.Errorf("line %d is %q, want %q", n, got, want)
		}
	}
}
