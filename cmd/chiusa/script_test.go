package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func scriptCommands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"serve": scriptServe, "capture": scriptCapture, "api": scriptAPI, "rspamd": scriptRspamd,
	}
}

// serve: starts the server until the script ends, and sets $CHIUSA_URL.
func scriptServe(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("chiusa", append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	for _, name := range []string{"CHIUSA_DATA", "CHIUSA_DATABASE_URL", "CHIUSA_DNS", "HOME"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	cmd.Dir = ts.MkAbs(".")
	stderr, err := cmd.StderrPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, url, ok := strings.Cut(lines.Text(), "listening on "); ok {
			ts.Setenv("CHIUSA_URL", url)
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return
		}
		ts.Logf("%s", lines.Text())
	}
	ts.Fatalf("the server did not start")
}

// capture NAME [REGEXP]: sets $NAME to the last command's output, or to the
// first group of REGEXP in it.
func scriptCapture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		match := regexp.MustCompile(args[1]).FindStringSubmatch(value)
		if match == nil {
			ts.Fatalf("no %s in %s", args[1], value)
		}
		value = match[1]
	}
	ts.Setenv(args[0], value)
}

// [!] api KEY PATH [JSON]: calls /api/v1/PATH in the session $SESSION, with GET
// if there is no JSON, and prints the status and the answer. ! expects a refusal.
func scriptAPI(ts *testscript.TestScript, refused bool, args []string) {
	method, body := http.MethodGet, strings.Join(args[2:], " ")
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, ts.Getenv("CHIUSA_URL")+"/api/v1/"+args[1], strings.NewReader(body))
	ts.Check(err)
	request.Header.Set("X-Workspace-Key", args[0])
	request.Header.Set("X-Session", ts.Getenv("SESSION"))
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	var answer json.RawMessage
	ts.Check(json.NewDecoder(response.Body).Decode(&answer))
	fmt.Fprintf(ts.Stdout(), "%d %s\n", response.StatusCode, answer)
	if (response.StatusCode != http.StatusOK) != refused {
		ts.Fatalf("unexpected status %d", response.StatusCode)
	}
}

// rspamd PASSWORD: serves the files in the folder rspamd as a controller does, and sets $RSPAMD.
func scriptRspamd(ts *testscript.TestScript, _ bool, args []string) {
	files := http.FileServer(http.Dir(ts.MkAbs("rspamd")))
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Password") != args[0] {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	ts.Defer(controller.Close)
	ts.Setenv("RSPAMD", controller.URL)
}
