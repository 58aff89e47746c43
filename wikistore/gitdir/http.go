package gitdir

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
)

// Handler serves the branches by git's plain file protocol, which cannot
// write. The request's path is taken as relative to the repository. It checks
// no credential.
func (d *Dir) Handler(branches ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead || r.URL.Query().Get("service") == "git-receive-pack" {
			http.Error(w, "this repository is read-only; edits come back by 'chiusa wiki import'", http.StatusForbidden)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		files, name := os.DirFS(d.Path), strings.TrimPrefix(r.URL.Path, "/")
		var listing strings.Builder
		switch {
		case name == "info/refs":
			for _, branch := range branches {
				commit, err := d.Ref(branch)
				if err != nil {
					http.Error(w, "the repository cannot be read", http.StatusInternalServerError)
					return
				}
				if !commit.IsZero() {
					fmt.Fprintf(&listing, "%s\trefs/heads/%s\n", commit, branch)
				}
			}
		case name == "objects/info/packs":
			indexes, _ := fs.Glob(files, "objects/pack/pack-*.idx") // fails only for a bad pattern
			for _, index := range indexes {
				fmt.Fprintf(&listing, "P %s.pack\n", strings.TrimSuffix(path.Base(index), ".idx"))
			}
		case matches(name, "objects/[0-9a-f][0-9a-f]/[0-9a-f]*") || matches(name, "objects/pack/pack-*"):
			w.Header().Set("Content-Type", "application/octet-stream")
			fallthrough
		case name == "HEAD" || name == SignersFile:
			http.ServeFileFS(w, r, files, name)
			return
		default:
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(listing.String()))
	})
}

func matches(name, pattern string) bool {
	matched, _ := path.Match(pattern, name) // fails only for a bad pattern
	return matched
}
