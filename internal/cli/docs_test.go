package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// TestDocs runs the "console" blocks of the README and docs, each page in a
// folder with a copy of the examples. A line that starts with "$ lockstep" is a
// command, and what follows is all that it prints, where a line of "..." stands
// for any lines and a "..." inside one for any text.
func TestDocs(t *testing.T) {
	root := testenv.Root(t)
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	top, _ := filepath.Glob(filepath.Join(root, "*.md"))
	blocks := regexp.MustCompile("(?s)```console\n(.*?)```")
	for _, page := range append(top, pages...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			t.Chdir(t.TempDir())
			if err := os.CopyFS("examples", os.DirFS(filepath.Join(root, "examples"))); err != nil {
				t.Fatal(err)
			}
			for _, block := range blocks.FindAllStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"), -1) {
				for _, session := range strings.Split("\n"+strings.ReplaceAll(block[1], " \\\n", " "), "\n$ ")[1:] {
					command, want, _ := strings.Cut(session, "\n")
					runDocumented(t, command, want)
				}
			}
		})
	}
}

func runDocumented(t *testing.T, command, want string) {
	words := strings.Fields(strings.ReplaceAll(command, "'", ""))
	if words[0] != "lockstep" {
		t.Fatalf("%s: a console block holds only lockstep commands; others go in an sh block", command)
	}
	var got strings.Builder
	Run(t.Context(), words[1:], strings.NewReader(""), &got, &got)
	var pattern strings.Builder
	for line := range strings.SplitSeq(strings.TrimSpace(want), "\n") {
		if line == "..." {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*") + ` *\n`)
		}
	}
	if !regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(strings.TrimSpace(got.String()) + "\n") {
		t.Errorf("$ %s\n%s\nbut the page shows:\n%s", command, &got, want)
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Chdir(testenv.Root(t))
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*?)\r?$`)
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, _ := filepath.Glob(pattern)
		for _, page := range pages {
			text, _ := os.ReadFile(page)
			for _, m := range link.FindAllStringSubmatch(string(text), -1) {
				path := filepath.Join(filepath.Dir(page), cmp.Or(m[1], filepath.Base(page)))
				_, err := os.Stat(path)
				target, _ := os.ReadFile(path)
				if err != nil || m[2] != "" && !slices.ContainsFunc(heading.FindAllSubmatch(target, -1), func(h [][]byte) bool { return anchor(string(h[1])) == m[2] }) {
					t.Errorf("%s: %s leads nowhere", page, m[0])
				}
			}
		}
	}
}

// anchor returns the fragment that GitHub gives a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}
