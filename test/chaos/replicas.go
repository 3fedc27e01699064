package chaos

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/offstage-dev/offstage/test/stack"
)

const (
	postgresReplicas = 3
	linkDelay        = time.Millisecond
)

// replica is a manager and, on PostgreSQL, its own way to the database.
type replica struct {
	*stack.Manager
	link *stack.Link
}

func (c *campaign) prepareReplicas(ctx context.Context) (err error) {
	count, database := 1, filepath.Join(c.stack.Dir, "offstage.db")
	if c.Postgres {
		count = postgresReplicas
		if database, err = c.postgres.NewDatabase(ctx); err != nil {
			return err
		}
	}
	for range count {
		r := &replica{}
		if r.Manager, err = c.stack.NewManager(c.Manager); err != nil {
			return err
		}
		r.Database = database
		c.replicas = append(c.replicas, r)
		if c.Postgres {
			if r.link, err = c.postgres.NewLink(linkDelay); err != nil {
				return err
			}
			r.Database = r.link.URL(database)
		}
	}
	return nil
}

func (c *campaign) closeLinks() {
	for _, r := range c.replicas {
		if r.link != nil {
			r.link.Close()
		}
	}
}

func (c *campaign) managersExcept(excluded *replica) (managers []*stack.Manager) {
	for _, r := range c.replicas {
		if r != excluded {
			managers = append(managers, r.Manager)
		}
	}
	return managers
}

type callerKey struct{}

// withCaller is the ConnContext of a server whose handler asks for callerOf.
func (c *campaign) withCaller(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, callerKey{}, sync.OnceValue(func() *replica { return c.findCaller(conn) }))
}

// callerOf returns the replica that sent a request. It is nil if that one is gone already, or the system has no /proc.
func callerOf(ctx context.Context) *replica {
	return ctx.Value(callerKey{}).(func() *replica)()
}

// findCaller asks the kernel which process holds the other end of a loopback connection.
func (c *campaign) findCaller(conn net.Conn) *replica {
	socket := socketBetween(conn.RemoteAddr(), conn.LocalAddr())
	for _, r := range c.replicas {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", r.PID()))
		for _, descriptor := range descriptors {
			if target, err := os.Readlink(descriptor); err == nil && target == socket {
				return r
			}
		}
	}
	return nil
}

// socketBetween returns a socket's name as /proc/PID/fd has it, or "" if there is none.
func socketBetween(local, remote net.Addr) string {
	const localColumn, remoteColumn, inodeColumn = 1, 2, 9
	port := func(address net.Addr) string {
		return fmt.Sprintf(":%04X", netip.MustParseAddrPort(address.String()).Port())
	}
	localPort, remotePort := port(local), port(remote)
	table, _ := os.ReadFile("/proc/net/tcp")
	for line := range strings.Lines(string(table)) {
		row := strings.Fields(line)
		if strings.HasSuffix(row[localColumn], localPort) && strings.HasSuffix(row[remoteColumn], remotePort) {
			return "socket:[" + row[inodeColumn] + "]"
		}
	}
	return ""
}
