package mailin

import (
	"bufio"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// faults make an IMAP server misbehave.
type faults struct {
	// command may answer a command in the server's place, with the words after
	// the tag. It is given those seen before on the connection.
	command func(line string, before []string) (reply string)
	// answer rewrites one whole response, with its literals. It may end with
	// hangUp or fallSilent.
	answer func(response string) string
}

const (
	hangUp     = "\x00hang up"
	fallSilent = "\x00fall silent"
)

// proxy stands before a real server.
type proxy struct {
	address string
	faults  atomic.Pointer[faults]

	mu       sync.Mutex
	open     map[net.Conn]bool
	commands []string
}

func startProxy(t *testing.T, server string, f *faults) *proxy {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{address: listener.Addr().String(), open: map[net.Conn]bool{}}
	p.set(f)
	t.Cleanup(func() {
		_ = listener.Close()
		p.dropAll()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client, server)
		}
	}()
	return p
}

func (p *proxy) set(f *faults) { p.faults.Store(f) }

func (p *proxy) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *proxy) dropAll() {
	p.locked(func() {
		for conn := range p.open {
			_ = conn.Close()
		}
	})
}

func (p *proxy) connections() (n int) {
	p.locked(func() { n = len(p.open) })
	return n
}

func (p *proxy) count(word string) (n int) {
	p.locked(func() { n = strings.Count(strings.Join(p.commands, ""), word) })
	return n
}

func (p *proxy) serve(client net.Conn, address string) {
	p.locked(func() { p.open[client] = true })
	defer p.locked(func() { delete(p.open, client) })
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go p.relayAnswers(client, server)
	var before []string
	for lines := bufio.NewReader(client); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		p.locked(func() { p.commands = append(p.commands, line) })
		reply := ""
		if command := p.faults.Load().command; command != nil {
			reply = command(line, before)
		}
		if before = append(before, line); reply == "" {
			_, _ = io.WriteString(server, line)
		} else {
			tag, _, _ := strings.Cut(line, " ")
			_, _ = io.WriteString(client, tag+" "+reply+"\r\n")
		}
	}
}

func (p *proxy) relayAnswers(client, server net.Conn) {
	for responses := bufio.NewReader(server); ; {
		response, err := readResponse(responses)
		if answer := p.faults.Load().answer; answer != nil {
			response = answer(response)
		}
		response, drop := strings.CutSuffix(response, hangUp)
		response, silent := strings.CutSuffix(response, fallSilent)
		_, _ = io.WriteString(client, response)
		if silent {
			return
		} else if drop || err != nil {
			_ = client.Close()
			return
		}
	}
}

func readResponse(from *bufio.Reader) (string, error) {
	var response strings.Builder
	for {
		line, err := from.ReadString('\n')
		response.WriteString(line)
		size, sizeErr := strconv.Atoi(strings.TrimSuffix(line[strings.LastIndexByte(line, '{')+1:], "}\r\n"))
		if err != nil || sizeErr != nil {
			return response.String(), err
		}
		if _, err := io.CopyN(&response, from, int64(size)); err != nil {
			return response.String(), err
		}
	}
}

func without(capability string) func(string) string {
	return func(response string) string { return strings.ReplaceAll(response, capability, "") }
}

func rewrite(pattern, with string) func(string) string {
	compiled := regexp.MustCompile(pattern)
	return func(response string) string { return compiled.ReplaceAllString(response, with) }
}

func renumbered(response string) string { return rewrite(`UIDVALIDITY \d+`, "UIDVALIDITY 7")(response) }

// refuse answers the commands that hold word: so many times, or always if times is negative.
func refuse(word string, times int32, reply string) func(string, []string) string {
	var seen atomic.Int32
	return func(line string, _ []string) string {
		if strings.Contains(line, word) && (times < 0 || seen.Add(1) <= times) {
			return reply
		}
		return ""
	}
}

// spoil changes the responses that hold word: so many times, or always if times is negative.
func spoil(word string, times int32, change func(string) string) func(string) string {
	var seen atomic.Int32
	return func(response string) string {
		if strings.Contains(response, word) && (times < 0 || seen.Add(1) <= times) {
			return change(response)
		}
		return response
	}
}
