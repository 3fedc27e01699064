// Package commalist reads the lists that people write in flags and queries.
package commalist

import "strings"

// Split returns the items of a list. Commas and white space both separate them, and no item is empty.
func Split(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
