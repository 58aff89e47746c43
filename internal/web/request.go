package web

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"chiusa/internal/web/ui"
	"chiusa/internal/workspace"
)

// request is one request of a person who is signed in.
type request struct {
	echo.Context
	ctx     context.Context
	server  *server
	visitor *workspace.Visitor
	person  *workspace.Person
	secret  string // of the browser session
}

func (s *server) signedIn(handle func(*request) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		r, err := s.visit(c)
		if workspace.AsRefusal(err).Kind == workspace.Unauthenticated {
			return askToSignIn(c)
		}
		if err != nil {
			return err
		}
		if name := c.QueryParam("workspace"); name != "" && c.Request().Method == http.MethodGet {
			err = r.followLinkTo(name)
		} else {
			err = handle(r)
		}
		if err != nil && !c.Response().Committed {
			s.logFault(c, err)
			status := statusOf(err)
			return r.renderStatus(status, errorPage(status, r.explain(err)))
		}
		return err
	}
}

func (s *server) visit(c echo.Context) (*request, error) {
	r := &request{Context: c, ctx: c.Request().Context(), server: s, secret: s.readCookie(c, sessionCookie)}
	var err error
	if r.visitor, err = s.in.Visit(r.ctx, r.secret); err != nil {
		return nil, err
	}
	r.person = r.visitor.Person
	return r, nil
}

func askToSignIn(c echo.Context) error {
	if c.Request().Method != http.MethodGet {
		return echo.NewHTTPError(http.StatusUnauthorized, "You are not signed in, so nothing was done. Only a person can do this: an agent's key does not work here.")
	}
	return c.Redirect(http.StatusSeeOther, href("/signin", "next", c.Request().URL.RequestURI()))
}

// followLinkTo opens the same address in another workspace, as a notification's link asks.
func (r *request) followLinkTo(name string) error {
	if err := r.visitor.Switch(r.ctx, name); err != nil {
		return err
	}
	return r.Redirect(http.StatusSeeOther, localPath(r.with("workspace", "")))
}

// sign proves that this session made something, for one purpose.
func (r *request) sign(purpose, text string) string {
	mac := hmac.New(sha256.New, []byte(r.secret))
	mac.Write([]byte(purpose + "\n" + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// formToken names the workspace, so that a form left open in one tab cannot act
// in a workspace that another tab has switched to.
func (r *request) formToken() string { return r.sign("form", r.person.Workspace()) }

func (r *request) checkForm() error {
	if err := readForm(r, maxForm); err != nil {
		return err
	}
	if !hmac.Equal([]byte(r.form("_token")), []byte(r.formToken())) {
		return echo.NewHTTPError(http.StatusForbidden, "That page was shown for another workspace or an earlier sign-in, so nothing was done. Go back, reload it and try again.")
	}
	// Anyone may end a session whose key is lost.
	if !r.visitor.Session.Accepts(r.form("_browser")) && r.Path() != "/signout" {
		return echo.NewHTTPError(http.StatusForbidden, "This is not the browser that signed in, or its storage was cleared, so nothing was done. Sign out and in again.")
	}
	return nil
}

// number returns a query parameter that counts something, or 0.
func (r *request) number(name string) int {
	n, _ := strconv.ParseUint(r.QueryParam(name), 10, 31)
	return int(n)
}

// number64 is number for a position in time or in the ledger.
func (r *request) number64(name string) int64 {
	n, _ := strconv.ParseUint(r.QueryParam(name), 10, 62)
	return int64(n)
}

// with returns this page's address with one query parameter changed.
func (r *request) with(name, value string) string {
	u := *r.Request().URL
	query := u.Query()
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	u.RawQuery = query.Encode()
	return u.RequestURI()
}

// href adds to a path those of the name and value pairs whose value is not empty.
func href(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).RequestURI()
}

// back returns the page that a form was on. If that page was itself the answer
// to a form, such as /settings/keys/rotate, it returns the nearest one above.
func (r *request) back() string {
	u, err := url.Parse(r.Request().Referer())
	if err != nil {
		return "/"
	}
	for len(u.Path) > 1 && r.server.acts[u.Path] && !r.server.pages[u.Path] {
		u.Path = path.Dir(u.Path)
	}
	return localPath(u.RequestURI())
}

// done sends the person on, and tells them what their act did.
func (r *request) done(to, format string, args ...any) error {
	return r.redirect(to, ui.Flash{Tone: ui.Good, Text: sentence(fmt.Sprintf(format, args...))})
}

// The flash is signed because any port of this host can set our cookies, and
// its Undo button posts with the person's authority.
func (r *request) redirect(to string, flash ui.Flash) error {
	const longest = 400 // characters, so that the cookie stays under 4 KB
	if text := []rune(flash.Text); len(text) > longest {
		flash.Text = string(text[:longest]) + "…"
	}
	data, err := json.Marshal(flash)
	if err != nil {
		return err
	}
	value := base64.RawURLEncoding.EncodeToString(data)
	r.server.setCookie(r, flashCookie, value+"."+r.sign("flash", value), time.Minute)
	return r.Redirect(http.StatusSeeOther, to)
}

func (r *request) takeFlash() (flash ui.Flash) {
	value, signature, _ := strings.Cut(r.server.takeCookie(r, flashCookie), ".")
	if hmac.Equal([]byte(signature), []byte(r.sign("flash", value))) {
		data, _ := base64.RawURLEncoding.DecodeString(value) // we wrote it
		_ = json.Unmarshal(data, &flash)
	}
	return flash
}

// render answers with a page.
func (r *request) render(page templ.Component) error { return r.renderStatus(http.StatusOK, page) }

func (r *request) renderStatus(status int, page templ.Component) error {
	frame, err := r.frame()
	if err != nil {
		return err
	}
	return render(context.WithValue(ui.WithFrame(r.ctx, frame), personKey{}, r.person), r, status, page)
}

func (r *request) frame() (ui.Frame, error) {
	frame := ui.Frame{
		Person: r.person.Name(), Role: r.person.Role().String(), Workspace: r.person.Workspace(),
		Token: r.formToken(), Unbound: !r.visitor.Session.Bound(), Flash: r.takeFlash(),
		Demo: r.server.options.Demo,
	}
	places, err := r.visitor.Places(r.ctx)
	if err != nil {
		return frame, err
	}
	for _, place := range places {
		frame.Workspaces = append(frame.Workspaces, ui.Workspace(place))
		if place.Name == frame.Workspace {
			frame.Waiting = place.Waiting
		}
	}
	frame.Banners, err = r.banners()
	return frame, err
}

// render finishes the page before it sends a byte, so nobody decides on half of one.
func render(ctx context.Context, c echo.Context, status int, page templ.Component) error {
	var html bytes.Buffer
	if err := page.Render(ctx, &html); err != nil {
		return err
	}
	return c.HTMLBlob(status, html.Bytes())
}

// more returns the address of the next stretch of a list, or "" if position is empty.
func (r *request) more(name, position string) string {
	if position == "" {
		return ""
	}
	return r.with(name, position)
}
