package world

import (
	"context"
	"path/filepath"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/stack"
)

// Databases gives the specs of a suite empty databases. It starts PostgreSQL when a spec first needs that.
type Databases struct {
	server *stack.Postgres
}

// NewDatabases registers the suite's AfterSuite. Call it at the top level.
func NewDatabases() *Databases {
	d := &Databases{}
	ginkgo.AfterSuite(func() {
		if d.server != nil {
			gomega.Expect(d.server.Remove()).To(gomega.Succeed())
		}
	})
	return d
}

// Server returns the suite's PostgreSQL server.
func (d *Databases) Server() *stack.Postgres {
	ginkgo.GinkgoHelper()
	if d.server == nil {
		d.server = must(stack.StartPostgres(context.Background()))
	}
	return d.server
}

// NewPostgres returns the URL of an empty PostgreSQL database.
func (d *Databases) NewPostgres() string {
	ginkgo.GinkgoHelper()
	return must(d.Server().NewDatabase(context.Background()))
}

// NewSQLite returns the path for an SQLite database that lasts as long as the spec.
func NewSQLite() string { return filepath.Join(ginkgo.GinkgoT().TempDir(), "offstage.db") }
