package yunikorn

import "regexp"

// nameKind is users or groups, with the names that YuniKorn takes for them.
type nameKind struct {
	word string
	// legal applies in limits and filters, and the narrower legalInACL in ACLs.
	legal, legalInACL *regexp.Regexp
}

var (
	userNames = &nameKind{
		word:       "user",
		legal:      regexp.MustCompile(`^[A-Za-z_][\w.@:#/-]*\$?$`),
		legalInACL: regexp.MustCompile(`^[A-Za-z_][\w.@-]*\$?$`),
	}
	groupNames = &nameKind{
		word:       "group",
		legal:      regexp.MustCompile(`^[A-Za-z_][\w.:-]*$`),
		legalInACL: regexp.MustCompile(`^[A-Za-z_][\w-]*$`),
	}
)
