// Package layout holds the tests of the repository's shape.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"chiusa/internal/testenv"
)

// mayImport lists, for each area, the others that it may import. An area is a
// package with those below it, without "internal/". docs/architecture.md
// explains the layers.
var mayImport = map[string]string{
	"provenance": "", "db": "", "sandbox": "", "llm": "", "notify": "", "content": "",
	"canary": "", "version": "", "telemetry": "", "deploy": "", "testenv": "",

	"gate":      "provenance",
	"extractor": "sandbox content llm",
	"mailin":    "extractor db",
	"ledger":    "db provenance",
	"auth":      "db provenance",
	"session":   "db provenance",
	"review":    "db provenance",
	"outbox":    "db provenance",
	"answers":   "db",
	"archive":   "db",
	"grants":    "db",
	"board":     "db",
	"skills":    "db wikistore",
	"alert":     "db provenance notify",
	"wikistore": "db provenance ledger",
	"lock":      "db provenance gate canary llm",
	"senders":   "db provenance content extractor mailin",
	"lineage":   "db provenance session wikistore",
	"dmarc":     "db llm sandbox extractor",
}

// Above the stores, each layer may import every area of mayImport, and those
// named here.
var layers = map[string]string{
	"workspace": "",
	"agent":     "workspace",
	"web":       "workspace",
	"demo":      "workspace",
	"drill":     "workspace agent demo",
	"hook":      "workspace",
	"connect":   "hook",
	"cmd":       "workspace agent web demo drill hook connect",
}

// neverImport keeps decisions pure, so that they can be replayed, and SQL in the stores.
var neverImport = map[string]string{
	"internal/provenance": "os net net/http database/sql",
	"gate":                "os os/exec net net/http database/sql",
	"gate/shell":          "os os/exec net net/http database/sql",
	"internal/workspace":  "database/sql",
	"internal/agent":      "database/sql chiusa/internal/db",
	"internal/web":        "database/sql",
}

func area(pkg string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(pkg, "internal/"), "/")
	return name
}

func allowed(from, to string) bool {
	if list, isLayer := layers[from]; isLayer {
		_, isStore := mayImport[to]
		return isStore && to != "testenv" || from == to || slices.Contains(strings.Fields(list), to)
	}
	list, known := mayImport[from]
	return known && (from == to || slices.Contains(strings.Fields(list), to))
}

func TestImportGraph(t *testing.T) {
	root, edges := testenv.Root(), 0
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := filepath.ToSlash(strings.TrimPrefix(filepath.Dir(path), root+string(filepath.Separator)))
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			ours, isOurs := strings.CutPrefix(imported, "chiusa/")
			if isOurs {
				edges++
			}
			if isOurs && !allowed(area(pkg), area(ours)) || slices.Contains(strings.Fields(neverImport[pkg]), imported) {
				t.Errorf("%s/%s must not import %s", pkg, filepath.Base(path), imported)
			}
		}
		return nil
	})
	if err != nil || edges == 0 {
		t.Fatalf("%d imports read: %v", edges, err)
	}
}
