package skills

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
	"chiusa/wikistore/page"
)

func folderOf(t *testing.T, namesAndTexts ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, namesAndTexts[i]), []byte(namesAndTexts[i+1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{"a\nb\n", "a\r\nb\r\n", "\ufeffa\r\nb\n", "\xff\xfea\x00\r\x00\n\x00b\x00\n\x00"} {
		read, _, err := ReadFolder(folderOf(t, "tone.md", text))
		if err != nil || len(read) != 1 || read[0] != (Skill{"skills/tone.md", "a\nb\n"}) {
			t.Errorf("%q gives %q, %v", text, read, err)
		}
	}
	if read, _, err := ReadFolder(folderOf(t, "good.md", "a", "binary.md", "\x00\xff")); err == nil {
		t.Errorf("part of a folder was taken: %q", read)
	}
	twins := folderOf(t, "a.md", "one", "A.md", "two")
	if names, _ := os.ReadDir(twins); len(names) == 2 {
		if _, _, err := ReadFolder(twins); err == nil {
			t.Error("two skills have one name")
		}
	}
}

func TestLimits(t *testing.T) {
	for files, text := range map[int]string{MaxFiles: "a", MaxBytes / page.MaxBytes: strings.Repeat("a", page.MaxBytes)} {
		var folder []string
		for i := range files {
			folder = append(folder, fmt.Sprintf("%d.md", i), text)
		}
		if read, _, err := ReadFolder(folderOf(t, folder...)); err != nil || len(read) != files {
			t.Errorf("%d files give %d, %v", files, len(read), err)
		}
		if _, _, err := ReadFolder(folderOf(t, append(folder, "more.md", "a")...)); !strings.Contains(fmt.Sprint(err), "deploy a smaller folder") {
			t.Errorf("one more than %d gives %v", files, err)
		}
	}
}

func TestAnOldDeployCannotBeReplayed(t *testing.T) {
	ctx, global := t.Context(), dbtest.OpenDB(t, dbtest.Config(t), db.Main).Global()
	err := global.Write(ctx, func(tx *db.Tx) error {
		if err := Deploy(ctx, tx, &Set{Skills: []Skill{{"skills/a.md", "old"}}}); err != nil {
			return err
		}
		return tx.Exec(ctx, `INSERT INTO skill_deploys SELECT 2, record FROM skill_deploys`)
	})
	if err != nil {
		t.Fatal(err)
	}
	if set, err := new(Cache).Current(ctx, global); err == nil {
		t.Errorf("served %v", set.Skills)
	}
}

func TestWritable(t *testing.T) {
	me, err := user.Current()
	if _, noNobody := user.Lookup("nobody"); err != nil || noNobody != nil || runtime.GOOS == "windows" {
		t.Skip("this needs Unix users")
	}
	dir := folderOf(t, "a.md", "a")
	want := func(userName, want string) {
		t.Helper()
		if got, err := Writable(dir, userName); got != want || err != nil {
			t.Errorf("%q can write %q (%v), want %q", userName, got, err, want)
		}
	}
	want(me.Username, dir)
	want("nobody", "")
	for _, path := range []string{filepath.Dir(dir), filepath.Join(dir, "a.md"), dir} {
		if err := os.Chmod(path, 0o777); err != nil {
			t.Fatal(err)
		}
		want("nobody", path)
	}
	want("", dir)
}
