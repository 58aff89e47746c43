package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"chiusa/internal/agent"
	"chiusa/internal/workspace"
)

type serveCmd struct {
	Listen    string `env:"CHIUSA_LISTEN" default:"127.0.0.1:8025" help:"The address to listen on."`
	PublicURL string `env:"CHIUSA_PUBLIC_URL" placeholder:"URL" help:"Where people reach the pages, if not at the address above."`
	pageFlags
}

func (c *serveCmd) Run(ctx context.Context, out *console, g *globals) error {
	s, err := c.start(ctx, out, g, slog.LevelInfo)
	if err != nil {
		return err
	}
	out.note("chiusa is listening on %s", s.url)
	if err := c.invite(ctx, out, s.in); err != nil {
		return err
	}
	return s.run(ctx)
}

// server is an installation with a listening socket.
type server struct {
	in       *workspace.Installation
	url      string
	listener net.Listener
	router   *echo.Echo
}

func (c *serveCmd) start(ctx context.Context, out *console, g *globals, logLevel slog.Level) (*server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; stop what is using that address, or choose another with --listen", err)
	}
	s := &server{listener: listener, url: "http://" + listener.Addr().String(), router: echo.New()}
	options := g.options(out)
	options.Log = slog.New(slog.NewTextHandler(out.notes, &slog.HandlerOptions{Level: logLevel}))
	if options.PublicURL = c.PublicURL; c.PublicURL == "" {
		options.PublicURL = s.url
	}
	if s.in, err = g.open(ctx, options); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.router.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	agent.Mount(s.router, s.in)
	return s, c.mountPages(ctx, s.router, s.in)
}

// shutdownGrace is how long requests in flight get to finish.
const shutdownGrace = 10 * time.Second

// run serves and does the background work until ctx ends.
func (s *server) run(ctx context.Context) error {
	// Little outlives a request, so Go would collect every few of them. The
	// ballast is never touched and takes no memory itself.
	defer runtime.KeepAlive(make([]byte, 12<<20))
	web := &http.Server{
		Handler: s.router, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(s.in.Options().Log.Handler(), slog.LevelWarn),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		s.in.RunJobs(ctx)
		return nil
	})
	group.Go(func() error {
		if err := web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if web.Shutdown(grace) != nil {
			return web.Close()
		}
		return nil
	})
	return group.Wait()
}
