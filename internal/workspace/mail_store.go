package workspace

import "context"

type mailState struct{}

func (w *Workspace) openMail(context.Context) error { return nil }

func (w *Workspace) closeMail() {}

func (j *Jobs) mailJobs() []job { return nil }
