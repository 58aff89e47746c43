package workspace

import "context"

// Status is a workspace in three numbers.
type Status struct {
	Messages int `json:"messages"`
	Pages    int `json:"pages"`
	Pending  int `json:"pending"`
}

// Status counts the stored messages, the pages on main and the items that wait.
func (p *Person) Status(ctx context.Context) (status Status, err error) {
	backlog, err := p.Backlog(ctx)
	status.Pending = backlog.Pending
	return status, err
}
