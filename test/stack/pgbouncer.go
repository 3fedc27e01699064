package stack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// All other settings are the defaults, such as a pool of 20 and the refusal of unknown startup parameters.
const pgBouncerConfig = `[databases]
* = host=127.0.0.1 port=%s

[pgbouncer]
pool_mode = session
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = trust
auth_file = %s
`

// PgBouncer is the real pooler in session mode, from the program on PATH. make test puts it there.
type PgBouncer struct {
	server  string
	port    port
	process *exec.Cmd
	log     logBuffer
}

// StartPgBouncer puts a pooler in front of the server, and waits until it answers.
func (p *Postgres) StartPgBouncer(ctx context.Context) (b *PgBouncer, err error) {
	if _, err := exec.LookPath("pgbouncer"); err != nil {
		return nil, fmt.Errorf("finding PgBouncer (make test fetches it): %w", err)
	}
	dir, err := os.MkdirTemp(p.dir, "pgbouncer-")
	if err != nil {
		return nil, err
	}
	b = &PgBouncer{server: p.port.address}
	if b.port, err = reservePort(); err != nil {
		return nil, err
	}
	_, serverPort, _ := net.SplitHostPort(b.server)
	_, ownPort, _ := net.SplitHostPort(b.port.address)
	config, users := filepath.Join(dir, "pgbouncer.ini"), filepath.Join(dir, "users.txt")
	b.process = p.command("pgbouncer", config)
	b.process.Stdout, b.process.Stderr = &b.log, &b.log
	err = errors.Join(
		os.WriteFile(users, []byte(`"offstage" ""`+"\n"), 0o600),
		os.WriteFile(config, fmt.Appendf(nil, pgBouncerConfig, serverPort, ownPort, users), 0o600))
	if err == nil {
		err = b.process.Start()
	}
	if err == nil {
		err = awaitDatabase(ctx, b.URL(p.url("postgres")))
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("starting PgBouncer: %w\n%s", err, b.log.tail())
	}
	return b, nil
}

// URL turns the URL of one of the server's databases into one that leads through the pooler.
func (b *PgBouncer) URL(database string) string {
	return strings.Replace(database, b.server, b.port.address, 1)
}

// Close kills the pooler.
func (b *PgBouncer) Close() {
	kill(b.process)
	b.port.release()
}
