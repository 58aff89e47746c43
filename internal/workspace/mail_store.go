package workspace

import (
	"context"

	"chiusa/extractor"
	"chiusa/mailin"
)

type mailState struct {
	extractors *extractor.Pool
	mail       *mailin.Store
}

func (w *Workspace) openMail(context.Context) error {
	options := w.in.options
	w.extractors = extractor.NewPool(extractor.Options{Resolver: w.in.resolver(), NoSandbox: options.NoSandbox})
	w.mail = mailin.New(w.mailDB, w.extractors, mailin.Options{Dir: options.Dir, Log: w.log})
	return nil
}

func (w *Workspace) closeMail() { w.extractors.Close() }

func (j *Jobs) mailJobs() []job { return nil }
