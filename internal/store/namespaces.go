package store

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"
)

// Namespaces returns the UID of the namespace that the data under each name belongs to. It is empty until known.
func (r *Reader) Namespaces() (map[string]types.UID, error) {
	uids := map[string]types.UID{}
	return uids, r.each(func(r row) error {
		var name, uid string
		err := r.Scan(&name, &uid)
		uids[name] = types.UID(uid)
		return err
	}, `SELECT name, uid FROM namespaces`)
}

// ClaimNamespace gives the data under a name to the namespace with a UID, unless it belongs to one already. It
// returns the UID of the one that has it.
func (s *Store) ClaimNamespace(name string, uid types.UID) (types.UID, error) {
	// A read first, which works on a full disk too.
	owner, err := first(list(s.Work, column[string], `SELECT uid FROM namespaces WHERE name = $1`, name))
	if errors.Is(err, ErrNotFound) || err == nil && owner == "" && uid != "" {
		owner, err = first(list(s.Work, column[string], `INSERT INTO namespaces (name, uid) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET uid = CASE WHEN namespaces.uid = '' THEN $2 ELSE namespaces.uid END
			RETURNING uid`, name, string(uid)))
	}
	return types.UID(owner), err
}

// ConversationsIn returns some of a namespace's conversations, and none only if it has none.
func (r *Reader) ConversationsIn(namespace string) ([]string, error) {
	const batch = 10_000
	return list(r, column[string], `SELECT id FROM conversations WHERE namespace = $1 LIMIT $2`, namespace, batch)
}

// ReleaseNamespace removes what a namespace has outside its conversations, and frees its name for the next.
func (s *Store) ReleaseNamespace(name string, uid types.UID) error {
	const events = `events WHERE task <> '' AND namespace = $1`
	for _, query := range []string{
		`DELETE FROM payload_parts WHERE owner IN (SELECT attachment FROM ` + events + ` AND attachment <> '')`,
		`DELETE FROM ` + events,
		`DELETE FROM payload_parts WHERE owner IN (SELECT ` + uploadOwner + ` FROM uploads WHERE namespace = $1)`,
		`DELETE FROM uploads WHERE namespace = $1`,
		`DELETE FROM usage_minutes WHERE namespace = $1`,
		`DELETE FROM usage_days WHERE namespace = $1`,
	} {
		if err := s.Work.exec(query, name); err != nil {
			return err
		}
	}
	return s.Work.exec(`DELETE FROM namespaces WHERE name = $1 AND uid = $2`, name, string(uid))
}
