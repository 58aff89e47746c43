//go:build unix

package links

import (
	"os"
	"path/filepath"
	"testing"

	"chiusa/gate"
	"chiusa/internal/provenance"
)

func TestLinksAreJudgedByWhereTheyLead(t *testing.T) {
	home := Follow(t.TempDir())
	for _, dir := range []string{"scratch/plain", "data", "project/sub"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"scratch/dangling": "../project/new", "scratch/sub": home + "/project/sub", "scratch/loop": "loop", "scratch/chain": "dangling",
		"scratch/plain/inner": "../a", "project/sub/key": "../../data/secret.key", "project/store": "../data",
	} {
		if err := os.Symlink(target, filepath.Join(home, link)); err != nil {
			t.Fatal(err)
		}
	}
	policy, err := gate.ParsePolicy([]byte("folders: {scratch: ~/scratch, guarded: ~/data}"))
	if err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]gate.Verdict{
		"echo x > plain/inner": gate.Allow,
		"echo x > loop":        gate.Allow,
		"echo x > dangling":    gate.Review,
		"echo x > chain":       gate.Review,
		"echo x > sub/a":       gate.Review,
		"echo x > sub/../a":    gate.Review,
		"touch ./d*":           gate.Review,
		"cat sub/key":          gate.Block,
		"cat s*/k?y":           gate.Block,
		"cat sub/../store/*":   gate.Block,
	} {
		call := gate.Bash(command)
		call.Cwd, call.Home = home+"/scratch", home
		call.Links = Resolve(call)
		if d := gate.Decide(policy, provenance.Outside("mail:m_1"), call); d.Verdict != want {
			t.Errorf("%s: %s, want %s; links %v", command, d.Verdict, want, call.Links)
		}
	}
}
