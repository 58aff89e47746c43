package main

import (
	"context"
	"fmt"

	"chiusa/internal/provenance"
	"chiusa/internal/workspace"
	"chiusa/wikistore"
	"chiusa/wikistore/page"
)

type wikiImportCmd struct {
	Dir   string            `arg:"" help:"An Obsidian vault, an agent's memory folder or a clone of the wiki."`
	Level *provenance.Level `placeholder:"LEVEL" help:"untrusted, observed, user_confirmed or org_verified (default: observed)."`
	jsonFlag
}

func (c *wikiImportCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	folder, err := page.ReadFolder(c.Dir)
	if err != nil {
		return err
	}
	done, err := p.ImportPages(ctx, folder.Files, c.Level)
	if err != nil {
		return err
	}
	if c.JSON {
		out.json(done)
	} else {
		out.line("%d added, %d changed, %d unchanged", done.Added, done.Changed, done.Unchanged)
	}
	if done.KeptUntrusted > 0 {
		out.note("Still untrusted, as before or as quotations: %d. 'chiusa wiki promote' changes that.", done.KeptUntrusted)
	}
	if folder.Others > 0 {
		out.note("Left out as symbolic links, or as not ending in .md: %d.", folder.Others)
	}
	for _, problem := range folder.Problems {
		out.note("left out: %v", problem)
	}
	if len(folder.Problems) > 0 {
		return fmt.Errorf("left out %d of the Markdown files; mend them and import again", len(folder.Problems))
	}
	return nil
}

type wikiExportCmd struct {
	Dir              string `arg:"" help:"The folder, made if need be. Nothing in it is deleted."`
	Overwrite        bool   `help:"Replace files that differ from their pages."`
	IncludeUntrusted bool   `help:"Write untrusted pages too. Nothing in the folder will say which they are."`
}

func (c *wikiExportCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	folder, err := page.NewFolderWriter(c.Dir, c.Overwrite)
	if err != nil {
		return err
	}
	defer folder.Close()
	failed := 0
	done, err := p.ExportPages(ctx, c.IncludeUntrusted, func(found wikistore.Page) error {
		if err := folder.Write(found.Path, found.Body); err != nil {
			out.note("left out: %v", err)
			failed++
		}
		return nil
	})
	if err != nil {
		return err
	}
	out.line("%d exported", done.Pages-failed)
	if done.Untrusted > 0 {
		out.note("Untrusted, and so left out: %d. --include-untrusted writes them.", done.Untrusted)
	}
	if failed += done.Withheld; failed > 0 {
		return fmt.Errorf("left out %d of the pages, for the reasons above", failed)
	}
	return nil
}
