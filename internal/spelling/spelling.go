// Package spelling finds the word that a user probably meant.
package spelling

import "strings"

var separators = strings.NewReplacer("-", "", "_", "")

// Nearest returns the known word that is closest to word, if one is close
// enough to be a slip. Case, '-' and '_' count for nothing. Of equally close
// words the first wins.
func Nearest(word string, known []string) (string, bool) {
	word = fold(word)
	best, limit := "", min(len(word)/3, 3)
	for _, candidate := range known {
		folded := fold(candidate)
		if max(len(folded)-len(word), len(word)-len(folded)) > limit {
			continue
		}
		if d := distance(word, folded); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best, best != ""
}

func fold(s string) string { return separators.Replace(strings.ToLower(s)) }

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			replace := d[i-1][j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			d[i][j] = min(replace, d[i-1][j]+1, d[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
