package workspace

type assistState struct{}

func (j *Jobs) assistJobs() []job { return nil }
