package report

import "strings"

// longestTypo bounds the quadratic cost of distance.
const longestTypo = 64

// nearest returns the first candidate at the least edit distance from name, or
// "" if more than about a third of name would have to change.
func nearest(name string, candidates []string) string {
	if len(name) > longestTypo {
		return ""
	}
	best, least := "", (len(name)+1)/3+1
	for _, c := range candidates {
		if c == name || max(len(c)-len(name), len(name)-len(c)) >= least {
			continue
		}
		if d := distance(strings.ToLower(name), strings.ToLower(c)); d < least {
			best, least = c, d
		}
	}
	return best
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			d := old[j]
			if a[i] != b[j] {
				d = 1 + min(d, old[j+1], row[j])
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				d = min(d, older[j-1]+1)
			}
			row[j+1] = d
		}
	}
	return row[len(b)]
}
