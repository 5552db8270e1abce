package policy

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	legalName = regexp.MustCompile(`^[^.{}\pC]+$`)
	plainName = regexp.MustCompile(`^[a-zA-Z0-9_:#/@-]{1,64}$`)
)

// CheckName says why a name cannot be a queue's.
func CheckName(name string) error {
	isPrintable := legalName.MatchString(name) && utf8.ValidString(name)
	if !isPrintable || utf8.RuneCountInString(name) > 255 || strings.TrimSpace(name) != name {
		return fmt.Errorf(
			"%.100q is not a valid queue name: use 1 to 255 printable characters, without dots or braces", name)
	}
	return nil
}

// CheckPlainName is CheckName for where only a few characters are allowed.
func CheckPlainName(name string) error {
	if !plainName.MatchString(name) {
		return fmt.Errorf("%.100q is not a valid queue name: use 1 to 64 letters, digits or any of _ - : # / @", name)
	}
	return nil
}

// FullPath puts "root." before a name that lacks it.
func FullPath(name string) string {
	if IsFullPath(name) {
		return name
	}
	return RootName + "." + name
}

// SubtreePath is FullPath for where a person may name the whole tree too, as "root".
func SubtreePath(name string) string {
	if strings.EqualFold(name, RootName) {
		return RootName
	}
	return FullPath(name)
}

// IsFullPath reports whether a name starts with "root.".
func IsFullPath(name string) bool {
	first, _, dotted := strings.Cut(name, ".")
	return dotted && strings.EqualFold(first, RootName)
}

// SplitPath separates a path's last name from its parent's path, which is empty for root.
func SplitPath(path string) (parent, name string) {
	dot := strings.LastIndexByte(path, '.')
	return path[:max(dot, 0)], path[dot+1:]
}
