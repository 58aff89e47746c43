package wikistore

import (
	"slices"
	"testing"
)

func linkedWiki(t *testing.T) *wiki {
	w := newWiki(t)
	w.bring(observed, "old.md", "[[old#top]]\n", "note.md", "See [[old]].\r\n", "boot/rules.md", "[[old]]", "other.md", "[[note]]")
	w.bring(confirmed, "confirmed.md", "[it](old.md)")
	w.bring(verified, "verified.md", "[[old]]")
	w.bring(untrusted, "hidden.md", "[[old]]")
	return w
}

func TestAPersonsRenameRewritesLinksAndKeepsLevels(t *testing.T) {
	w := linkedWiki(t)
	got := must(w.move(ada, "old.md", "new.md"))
	if !slices.Equal(got.Relinked, []string{"new.md", "boot/rules.md", "confirmed.md", "hidden.md", "note.md"}) || !slices.Equal(got.Left, []string{"verified.md"}) {
		t.Errorf("%+v", got.Relinking)
	}
	w.wantPage(ada, "new.md", "[[new#top]]\n", observed)
	w.wantPage(ada, "note.md", "See [[new]].\r\n", observed)
	w.wantPage(ada, "confirmed.md", "[it](new.md)", confirmed)
	w.wantPage(ada, "hidden.md", "[[new]]", untrusted)
	w.wantPage(ada, "verified.md", "[[old]]", verified)
	w.wantSound()
}

func TestAnAgentsRenameRewritesOnlyWhatItCouldWrite(t *testing.T) {
	w := linkedWiki(t)
	if got := must(w.move(tainted, "old.md", "proposed.md")); len(got.Proposals) != 2 || len(got.Relinked) > 0 {
		t.Errorf("under taint: %+v", got)
	}
	got := must(w.move(clean, "old.md", "new.md"))
	if !slices.Equal(got.Relinked, []string{"new.md", "note.md"}) || !slices.Equal(got.Left, []string{"boot/rules.md", "confirmed.md", "verified.md"}) {
		t.Errorf("%+v", got.Relinking)
	}
	w.wantPage(ada, "hidden.md", "[[old]]", untrusted)

	w.revoke(Roots{Sessions: map[string]int64{clean.Session: 0}})
	w.wantPage(clean, "note.md", "See [[old]].\r\n", observed)
	w.wantPage(clean, "old.md", "[[old#top]]\n", observed)
	w.wantSound()
}
