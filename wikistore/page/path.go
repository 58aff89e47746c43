// Package page knows what a wiki page may be called and what its text holds:
// frontmatter and links. Nothing here looks at the wiki, so no error from it
// can tell what is stored.
//
// Links are found by a scan of our own: every page is scanned when it is indexed,
// and a rename needs each target's place, which goldmark does not keep.
package page

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// The limits of a path.
const (
	MaxPathBytes = 512
	MaxNameBytes = 255
	MaxDepth     = 16
)

// Extension ends every page's name and no folder's, so the two never clash.
const Extension = ".md"

// ErrBadPath is wrapped by every refusal of a path.
var ErrBadPath = errors.New("not a valid page path")

// CleanPath checks a path as an agent or a person gives it, and adds the
// extension if that is missing.
func CleanPath(given string) (string, error) {
	path := strings.TrimPrefix(given, "./")
	if path != "" && !strings.HasSuffix(path, "/") && !IsMarkdown(path) {
		path += Extension
	}
	if len(path) > MaxPathBytes {
		return "", fmt.Errorf("%w: it is longer than %d bytes", ErrBadPath, MaxPathBytes)
	}
	if problem := pathProblem(path); problem != "" {
		return "", fmt.Errorf("%+q is %w: %s; use one like suppliers/acme.md", given, ErrBadPath, problem)
	}
	return path, nil
}

// IsMarkdown reports whether a name has a page's extension, in any case.
func IsMarkdown(name string) bool {
	return len(name) >= len(Extension) && strings.EqualFold(name[len(name)-len(Extension):], Extension)
}

// TrimExtension returns a path without a page's extension.
func TrimExtension(path string) string {
	if IsMarkdown(path) {
		return path[:len(path)-len(Extension)]
	}
	return path
}

func pathProblem(path string) string {
	names := strings.Split(path, "/")
	switch {
	case path == "":
		return "it is empty"
	case !utf8.ValidString(path):
		return "it is not UTF-8"
	case strings.ContainsFunc(path, isHidden):
		return "it holds a control or invisible character"
	case strings.Contains(path, `\`):
		return "it holds a backslash, and folders are separated by /"
	case path[0] == '/' || len(path) > 2 && path[1:3] == ":/" || strings.Contains("/"+path, "/../"):
		return "it leads outside the wiki"
	case len(names) > MaxDepth:
		return fmt.Sprintf("it is more than %d folders deep", MaxDepth-1)
	}
	for i, name := range names {
		folded := Fold(name)
		switch {
		case strings.HasPrefix(name, ".") || strings.HasPrefix(folded, "."):
			return "a name starts with a dot"
		case folded == "":
			return "a name is empty"
		case len(name) > MaxNameBytes:
			return fmt.Sprintf("a name is longer than %d bytes", MaxNameBytes)
		case isShortName(folded):
			return "Windows could take a name for .git"
		case i < len(names)-1 && IsMarkdown(folded):
			return "a folder's name ends in " + Extension
		}
	}
	return ""
}

// The joiners are let through because emoji and Persian need them; Fold drops them.
func isHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !unicode.Is(unicode.Join_Control, r)
}

// isShortName reports whether name has the form of NTFS's aliases, such as git~1.
func isShortName(name string) bool {
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(name, ". ")
	_, number, found := strings.Cut(name, "~")
	return found && len(name) <= 8 && number != "" && strings.Trim(number, "0123456789") == ""
}

// Fold returns what is the same for paths that a reader, macOS or Windows
// would take for one: those that differ in case, Unicode form, invisible marks,
// or spaces and dots around a name.
func Fold(path string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		if utf8.RuneCountInString(name) != len(name) {
			name = norm.NFKC.String(cases.Fold().String(norm.NFKC.String(strings.Map(dropIgnorable, name))))
			name = strings.ReplaceAll(name, "/", "／") // a look-alike makes no folder
		}
		names[i] = strings.TrimLeft(strings.TrimRight(strings.ToLower(name), ". "), " ")
	}
	return strings.Join(names, "/")
}

func dropIgnorable(r rune) rune {
	if unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return -1
	}
	return r
}

// SameSpelling reports whether two paths are the same letters, however their
// accents are encoded. macOS and most keyboards differ in that.
func SameSpelling(a, b string) bool { return norm.NFC.String(a) == norm.NFC.String(b) }

// In reports whether path lies in a top folder, given in lower case, however
// the path spells it.
func In(path, folder string) bool { return strings.HasPrefix(Fold(path), folder+"/") }
