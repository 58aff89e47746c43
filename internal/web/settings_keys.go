package web

import (
	"slices"
	"strconv"
	"time"

	"chiusa/internal/auth"
	"chiusa/internal/workspace"
)

const rotationOverlap = 24 * time.Hour

func (s *server) keyRoutes() {
	s.get("/settings/keys", func(r *request) error { return showKeys(r, "") })
	s.post("/settings/keys", func(r *request) error {
		days, _ := strconv.Atoi(r.field("days")) // one of the form's own choices, or never
		secret, err := r.person.CreateKey(r.ctx, workspace.NewKey{
			Name: r.field("name"), Runtime: r.field("kind") == "runtime", NoMail: r.field("kind") == "no-mail",
			Lifetime: time.Duration(days) * 24 * time.Hour,
		})
		if err != nil {
			return err
		}
		return showKeys(r, secret)
	})
	s.post("/settings/keys/rotate", func(r *request) error {
		secret, err := r.person.RotateKey(r.ctx, r.field("name"), rotationOverlap)
		if err != nil {
			return err
		}
		return showKeys(r, secret)
	})
	s.postNamed("/settings/keys/reset", (*workspace.Person).ResetKey, "The key %s has a clean session")
	s.postNamed("/settings/keys/revoke", (*workspace.Person).RevokeKey, "The key %s is revoked")
}

func showKeys(r *request, secret string) error {
	keys, err := r.person.Keys(r.ctx)
	if err != nil {
		return err
	}
	return r.render(keysPage(keys, secret, r.server.public.String()))
}

func scopeWords(scopes []auth.Scope) string {
	lacking := slices.DeleteFunc(auth.AllScopes(), func(scope auth.Scope) bool { return slices.Contains(scopes, scope) })
	switch len(lacking) {
	case 0:
		return "everything"
	case 1:
		return "all but " + string(lacking[0])
	}
	return join(scopes)
}
