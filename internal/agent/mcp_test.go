package agent

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"chiusa/internal/workspace"
	"chiusa/mailin"
)

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func startServer(t *testing.T) (url string, owner *workspace.Person) {
	in, router := openInstallation(t), echo.New()
	Mount(router, in)
	server := httptest.NewServer(router)
	t.Cleanup(server.Close)
	return server.URL, must(in.Operator(t.Context(), workspace.DefaultName))(t)
}

func fetch(t *testing.T, client *http.Client, method, url, body string) (status int, answer string) {
	response := must(client.Do(must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))(t)))(t) //nolint:bodyclose // closed below
	defer response.Body.Close()
	return response.StatusCode, strings.TrimSpace(string(must(io.ReadAll(response.Body))(t)))
}

func TestMCPAnswersAsRESTDoesAndFitsItsSchemas(t *testing.T) {
	ctx := t.Context()
	url, owner := startServer(t)
	must(owner.ImportMail(ctx, []string{writeMail(t)}, nil))(t)
	id := must(owner.SearchMail(ctx, mailin.Filter{}))(t).Messages[0].ID
	client := &http.Client{Transport: bearer(must(owner.CreateKey(ctx, workspace.NewKey{Name: "triage"}))(t))}
	session := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(ctx, &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: client}, nil))(t)
	defer session.Close()
	if listed := must(session.ListTools(ctx, nil))(t).Tools; len(listed) != len(Tools()) {
		t.Errorf("MCP lists %d tools of %d", len(listed), len(Tools()))
	}

	for _, call := range [][2]string{
		{"wiki_write", `{"path":"a.md","body":"apple"}`}, {"wiki_boot", `{}`}, {"mail_list", `{}`}, {"mail_get", `{"id":"` + id + `"}`},
		{"mail_ask", `{"id":"` + id + `","question":"How much?","type":"amount"}`}, {"mail_reply", `{"id":"` + id + `","body":"Thanks."}`},
		{"wiki_append", `{"path":"a.md","body":"pear"}`}, {"wiki_cite", `{"id":"` + id + `","quote":"apple pear"}`},
		{"wiki_read", `{"path":"a.md"}`}, {"wiki_list", `{}`}, {"wiki_search", `{"query":"apple"}`}, {"queue_status", `{}`},
	} {
		tool, _ := FindTool(call[0])
		result := must(session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name, Arguments: json.RawMessage(call[1])}))(t)
		text := result.Content[0].(*mcp.TextContent).Text
		_, out := tool.Schemas()
		if err := must(out.Resolve(nil))(t).Validate(result.StructuredContent); result.IsError || err != nil {
			t.Errorf("%s: %s: %v", tool.Name, text, err)
		}
		if tool.Effect != ReadOnly || tool.Name == "mail_ask" { // which spends its budget
			continue
		}
		if _, rest := fetch(t, client, http.MethodPost, url+"/api/v1/tools/"+tool.Name, call[1]); rest != text {
			t.Errorf("%s: REST %s, MCP %s", tool.Name, rest, text)
		}
	}
	refused := must(session.CallTool(ctx, &mcp.CallToolParams{Name: "wiki_read", Arguments: json.RawMessage(`{"path":"none"}`)}))(t)
	if !refused.IsError || !strings.Contains(refused.Content[0].(*mcp.TextContent).Text, "no such page") {
		t.Errorf("a missing page gave %+v", refused)
	}
	if status, _ := fetch(t, http.DefaultClient, http.MethodPost, url+"/mcp", "{}"); status != http.StatusUnauthorized {
		t.Errorf("MCP without a key: %d", status)
	}
	if status, _ := fetch(t, client, http.MethodPost, url+"/api/v1/tools/wiki_write", strings.Repeat(" ", MaxRequestBytes+1)); status != http.StatusRequestEntityTooLarge {
		t.Errorf("an oversized request: %d", status)
	}
}

func TestOpenAPIDescribesEveryCall(t *testing.T) {
	url, _ := startServer(t)
	_, text := fetch(t, http.DefaultClient, http.MethodGet, url+"/api/v1/openapi.json", "")
	var document apiDocument
	must(0, json.Unmarshal([]byte(text), &document))(t)
	if len(document.Paths) != len(Tools())+len(Endpoints()) {
		t.Errorf("%d paths", len(document.Paths))
	}
	write := document.Paths["/api/v1/tools/wiki_write"]["post"].RequestBody.Content["application/json"].Schema
	if strings.Join(write.Required, " ") != "path body" {
		t.Errorf("wiki_write requires %v", write.Required)
	}
}
