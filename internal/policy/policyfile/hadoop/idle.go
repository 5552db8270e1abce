package hadoop

// Idle gathers settings that depend on one switch. If that is off, one warning in each file is enough.
type Idle map[string]Value

// Note counts a setting in, if it asks for anything but its default.
func (i Idle) Note(v Value, asks bool) {
	if first, found := i[v.At.File]; v.Set && asks && (!found || v.At.Line < first.At.Line) {
		i[v.At.File] = v
	}
}

// Warn says of the first setting in each file what they all need.
func (i Idle) Warn(need string) {
	for _, v := range i {
		v.Warnf("%s, like all such settings, has no effect without %s", v.Key, need)
	}
}
