// Package release holds the tests of scripts/release, scripts/push-image and "go install".
//
// The tests that compile allot take minutes for each platform, so they run only with "-args -build".
// docs/internals/releasing.md says what they cover.
package release
