package workspace

type dmarcState struct{}

func (j *Jobs) dmarcJobs() []job { return nil }
