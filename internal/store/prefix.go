package store

// LatestRunID returns the id of the newest run whose id is a prefix followed by fewer than 16 digits and lowercase
// letters. Every collation sorts those between the two bounds, so the index of ids serves.
func (r *Reader) LatestRunID(namespace, prefix string) (string, error) {
	return first(list(r, column[string], `SELECT run_id FROM runs
		WHERE namespace = $1 AND run_id > $2 AND run_id < $3 AND gone_at IS NULL ORDER BY position DESC LIMIT 1`,
		namespace, prefix, prefix+"zzzzzzzzzzzzzzzz"))
}
