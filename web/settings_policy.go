package web

import (
	"context"
	"errors"
	"time"

	"chiusa/gate"
	gatestore "chiusa/gate/store"
	"chiusa/internal/ledger"
	"chiusa/internal/workspace"
	"chiusa/web/ui"
)

const policyPath = "/settings/policy"

// lookBack is how far back a policy is tried, and habits are looked for.
const lookBack = 30 * 24 * time.Hour

func (s *server) policyRoutes() {
	page := func(r *request) error { return showPolicy(r, nil) }
	s.get(policyPath, page)
	s.postForm(policyPath, page, func(r *request) error {
		current, err := r.person.Gate().Policy(r.ctx)
		if err != nil {
			return err
		}
		if ledger.Digest(current) != r.form("base") {
			r.Request().PostForm.Del("base") // now they know
			return errors.New("the policy changed while you were editing; applying yours again will replace that change")
		}
		if err := r.person.Gate().ApplyPolicy(r.ctx, []byte(r.text("policy"))); err != nil {
			return err
		}
		return r.done(policyPath, "The policy is in force")
	})
	s.postForm(policyPath+"/try", page, func(r *request) error {
		replay, err := r.person.Gate().Replay(r.ctx, []byte(r.text("policy")), time.Now().Add(-lookBack))
		if err != nil {
			return err
		}
		return showPolicy(r, &replay)
	})
	s.post(policyPath+"/mode", func(r *request) error {
		mode, err := r.person.Gate().SetGateMode(r.ctx, gate.Mode(r.form("mode")))
		if err != nil {
			return err
		}
		return r.done(policyPath, "The mode is now %s", mode.Mode)
	})

	const approvals = "/settings/approvals"
	s.get(approvals, showApprovals)
	s.postNamed(approvals+"/revoke", func(p *workspace.Person, ctx context.Context, id string) error {
		return p.Gate().RevokeApproval(ctx, id)
	}, "Approval %s has ended")
	s.post(approvals+"/always", func(r *request) error {
		grant, err := gate.NewGrant(gate.GrantKind(r.QueryParam("kind")), r.form("name"))
		if err == nil {
			err = r.person.Gate().StopAsking(r.ctx, grant)
		}
		if err != nil {
			return err
		}
		return r.done(approvals, "The policy now allows the %s", grant)
	})
	s.post(approvals+"/accept", func(r *request) error {
		if _, err := r.person.Gate().AcceptFiles(r.ctx, r.form("name")); err != nil {
			return err
		}
		return r.done(approvals, "It no longer counts as outside text")
	})
}

type policyView struct {
	returnedForm
	Text   string
	Mode   gatestore.Mode
	Replay *workspace.Replay
}

func showPolicy(r *request, replay *workspace.Replay) error {
	text, err := r.person.Gate().Policy(r.ctx)
	if err != nil {
		return err
	}
	view := policyView{returnedForm: r.refused, Text: string(text), Replay: replay}
	view.Values = r.Request().PostForm // a trial keeps the text too
	if view.Mode, err = r.person.Gate().GateMode(r.ctx); err != nil {
		return err
	}
	return r.render(policyPage(view))
}

func showApprovals(r *request) error {
	approvals, err := r.person.Gate().Approvals(r.ctx)
	if err != nil {
		return err
	}
	habits, err := r.person.Gate().Habits(r.ctx, time.Now().Add(-lookBack))
	if err != nil {
		return err
	}
	files, marked, err := r.person.Gate().FirstMarkedFiles(r.ctx, pageSize)
	if err != nil {
		return err
	}
	return r.render(approvalsPage(approvals, habits, files, marked))
}

// banners returns the warnings that stand above every page.
func (r *request) banners() ([]ui.Banner, error) {
	mode, err := r.person.Gate().GateMode(r.ctx)
	if err != nil || mode.Mode != gate.ModeLog {
		return nil, err
	}
	return []ui.Banner{{
		Text: "The gate is in log mode until " + mode.Until.Local().Format("2 January") + ": calls that it would hold go through.",
		Link: ui.Link{Label: "Change", Href: policyPath},
	}}, nil
}
