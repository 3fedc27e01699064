package stack

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // The driver.
)

// Postgres is a real PostgreSQL server on loopback, from the programs on PATH. make test puts them there.
type Postgres struct {
	dir       string
	port      port
	log       logBuffer
	server    *exec.Cmd
	databases atomic.Int32
}

// StartPostgres creates a server with no data and starts it.
func StartPostgres(ctx context.Context) (p *Postgres, err error) {
	p = &Postgres{}
	if p.port, err = reservePort(); err != nil {
		return nil, err
	}
	if p.dir, err = os.MkdirTemp("", "offstage-postgres-"); err != nil {
		p.port.release()
		return nil, err
	}
	initdb := p.command("initdb", "--pgdata", p.dataDir(),
		"--username=offstage", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if err = initdb.Run(); err != nil {
		err = fmt.Errorf("initdb: %w\n%s", err, p.log.tail())
	} else {
		err = p.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, p.Remove())
	}
	return p, nil
}

func (p *Postgres) dataDir() string { return filepath.Join(p.dir, "data") }

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	argv := tethered(program, args...)
	if os.Geteuid() == 0 {
		// PostgreSQL refuses to run as root. As nobody in a user namespace,
		// it can still read a checkout that only root may.
		argv = append([]string{"unshare", "--user", "--map-user=65534", "--map-group=65534"}, argv...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// Start starts a server that was stopped, with its data and on its port, and waits until it answers.
func (p *Postgres) Start(ctx context.Context) error {
	host, port, _ := net.SplitHostPort(p.port.address)
	p.server = p.command("postgres", "-D", p.dataDir(), "-h", host, "-p", port, "-k", "", "-c", "shared_buffers=64MB")
	if err := p.server.Start(); err != nil {
		p.server = nil
		return err
	}
	if err := awaitDatabase(ctx, p.url("postgres")); err != nil {
		return fmt.Errorf("waiting for PostgreSQL: %w\n%s", err, p.log.tail())
	}
	return nil
}

// Crash stops the server at once, with no checkpoint.
func (p *Postgres) Crash() {
	if p.server != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT)
		_ = p.server.Wait()
		p.server = nil
	}
}

// Remove stops the server and deletes its data.
func (p *Postgres) Remove() error {
	p.Crash()
	p.port.release()
	return os.RemoveAll(p.dir)
}

// NewDatabase creates an empty database and returns its URL.
func (p *Postgres) NewDatabase(ctx context.Context) (string, error) {
	name := fmt.Sprint("test_", p.databases.Add(1))
	return p.url(name), execSQL(ctx, p.url("postgres"), "CREATE DATABASE "+name)
}

func (p *Postgres) url(database string) string {
	return "postgres://offstage@" + p.port.address + "/" + database + "?sslmode=disable"
}

func awaitDatabase(ctx context.Context, url string) error {
	answers := func(ctx context.Context) (bool, error) { return execSQL(ctx, url, "SELECT 1") == nil, nil }
	return poll(ctx, 50*time.Millisecond, answers)
}

func execSQL(ctx context.Context, url, statement string) error {
	db, err := sql.Open("pgx", url)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}
