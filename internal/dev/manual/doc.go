// Package manual holds the tests that keep the manual true to the code. Some sections of the reference are generated:
// "go test ./internal/dev/manual -args -rewrite" writes them anew.
package manual
