package main

import (
	"context"
	"strconv"

	"chiusa/internal/skills"
	"chiusa/internal/workspace"
)

type skillsCmd struct {
	Deploy skillsDeployCmd `cmd:"" help:"Replace every workspace's skills with a folder's Markdown."`
	List   skillsListCmd   `cmd:"" help:"List the skills in force."`
}

type skillsDeployCmd struct {
	Dir        string   `arg:"" type:"path" help:"A folder of Markdown files."`
	AgentUser  []string `env:"CHIUSA_AGENT_USER" placeholder:"NAME" help:"The system's users that agents run as. Without it, doctor wants a folder that only root can write."`
	AllowEmpty bool     `help:"Let a folder with no Markdown withdraw every skill."`
}

func (*skillsDeployCmd) Help() string {
	return `Agents read them under skills/ in the wiki, at the highest level of trust. Deploy only what you have read.

  chiusa skills deploy /opt/skills`
}

func (c *skillsDeployCmd) Run(ctx context.Context, out *console, in *workspace.Installation) error {
	set, others, err := in.DeploySkills(ctx, workspace.SkillDeploy{Dir: c.Dir, AgentUsers: c.AgentUser, AllowEmpty: c.AllowEmpty})
	if err != nil {
		return err
	}
	out.line("deploy %d, files: %d, digest: %s", set.Version, len(set.Skills), set.Digest())
	if others > 0 {
		out.note("Left out as links, or as not Markdown: %d.", others)
	}
	return nil
}

type skillsListCmd struct{ jsonFlag }

func (c *skillsListCmd) Run(ctx context.Context, out *console, in *workspace.Installation) error {
	set, err := in.Skills(ctx)
	if err != nil {
		return err
	}
	list(out, c.JSON, set.Skills, "No skills are deployed; see 'chiusa skills deploy --help'.", []string{"PATH", "BYTES"},
		func(s skills.Skill) []string { return []string{s.Path, strconv.Itoa(len(s.Body))} })
	if len(set.Folders) > 0 && !c.JSON {
		out.note("Deployed from %s at %s.", set.Folders[0], when(set.Deployed))
	}
	return nil
}
