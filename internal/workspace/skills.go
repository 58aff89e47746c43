package workspace

import (
	"context"
	"path/filepath"

	"chiusa/gate/links"
	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
	"chiusa/internal/skills"
)

// SkillDeploy says what to deploy.
type SkillDeploy struct {
	Dir string
	// AgentUsers are the system's users that agents run as, for doctor.
	AgentUsers []string
	// AllowEmpty lets a folder with no Markdown withdraw every skill.
	AllowEmpty bool
}

// DeploySkills replaces the skills of every workspace, all at once. It is their
// only writer, and the operator's alone. others counts the files left out.
func (in *Installation) DeploySkills(ctx context.Context, deploy SkillDeploy) (set *skills.Set, others int, err error) {
	set = &skills.Set{AgentUsers: deploy.AgentUsers}
	dir, err := filepath.Abs(deploy.Dir)
	if err == nil {
		set.Skills, others, err = skills.ReadFolder(dir)
	}
	if err != nil {
		return nil, 0, refuse(Invalid, "nothing was deployed: %w", err)
	}
	if len(set.Skills) == 0 && !deploy.AllowEmpty {
		return nil, 0, refuse(Invalid, "%s holds no Markdown file, and links are not followed; to withdraw every skill, add --allow-empty", dir)
	}
	if len(set.Skills) > 0 {
		if set.Folders, err = links.Names(dir); err != nil {
			return nil, 0, err
		}
	}
	// The ledgers first: a crash may leave the record of a deploy that did not
	// happen, never skills with no record.
	digest := set.Digest()
	err = in.eachOperator(ctx, func(p *Person) error {
		return p.authorize(ctx, auth.Owner, "skills.deploy", func(_ *db.Tx, record *ledger.Record) error {
			record.Digest = digest
			return nil
		})
	})
	if err != nil {
		return nil, 0, err
	}
	return set, others, in.main.Global().Write(ctx, func(tx *db.Tx) error { return skills.Deploy(ctx, tx, set) })
}

// Skills returns the skills in force.
func (in *Installation) Skills(ctx context.Context) (*skills.Set, error) {
	return in.skills.Current(ctx, in.main.Global())
}
