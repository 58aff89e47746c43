package page

import (
	"net/url"
	"path"
	"strings"
)

// Links returns the targets of body's [[links]] and of its Markdown links to
// other pages, each once, as written but for heading and label. Code is skipped.
func Links(body string) (targets []string) {
	if !strings.Contains(body, "[[") && !strings.Contains(body, "](") {
		return nil
	}
	seen := map[string]bool{"": true}
	add := func(target string) {
		if target = Target(target); !seen[target] && len(target) <= MaxPathBytes {
			seen[target], targets = true, append(targets, strings.Clone(target))
		}
	}
	openFence := ""
	for line := range strings.Lines(body) {
		start := strings.TrimLeft(line, " \t>")
		if openFence != "" {
			if strings.HasPrefix(start, openFence) {
				openFence = ""
			}
			continue
		}
		if strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
			openFence = start[:len(start)-len(strings.TrimLeft(start, start[:1]))]
			continue
		}
		for i, text := range strings.Split(line, "`") {
			if i%2 == 1 {
				continue
			}
			between(text, "[[", "]]", add)
			between(text, "](", ")", func(address string) {
				parsed, err := url.Parse(strings.Trim(address, "<>"))
				if err == nil && parsed.Scheme == "" && parsed.Host == "" && IsMarkdown(parsed.Path) {
					add(parsed.Path)
				}
			})
		}
	}
	return targets
}

func between(text, opening, closing string, found func(string)) {
	for _, after := range strings.Split(text, opening)[1:] {
		if inside, _, closed := strings.Cut(after, closing); closed {
			found(inside)
		}
	}
}

// Target returns the page that the inside of a [[page#heading|label]] names.
func Target(link string) string {
	if end := strings.IndexAny(link, "#|"); end >= 0 {
		link = strings.TrimSuffix(link[:end], `\`) // a table escapes the bar
	}
	return strings.TrimSpace(link)
}

// Name returns what a path and every link to it have in common.
func Name(pathOrTarget string) string {
	return strings.TrimSuffix(Fold(path.Base(pathOrTarget)), Extension)
}

// Resolve picks, from the pages of the target's Name, the one that a link on
// the page from means: the one beside it, the one at that path from the top, or
// else the nearest to the top whose path ends that way. It is "" if none fits.
func Resolve(from, target string, pages []string) (best string) {
	if !IsMarkdown(target) {
		target += Extension
	}
	beside, top := path.Join(path.Dir(from), target), path.Clean("/" + target)[1:]
	rank := func(page string) int {
		switch folded := Fold(page); {
		case page == beside:
			return 1
		case page == top:
			return 2
		case folded == Fold(beside):
			return 3
		case strings.HasSuffix("/"+folded, "/"+Fold(top)):
			return 4 + strings.Count(page, "/")
		}
		return 0
	}
	bestRank := 0
	for _, page := range pages {
		if r := rank(page); r > 0 && (best == "" || r < bestRank || r == bestRank && page < best) {
			best, bestRank = page, r
		}
	}
	return best
}
