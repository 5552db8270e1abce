package audit

type accountID struct{ queue, user, group string }

// isWholeQueue reports whether an account is a queue's own, and not that of a user or a group in it.
func (id accountID) isWholeQueue() bool { return id.user == "" && id.group == "" }

// account is what a queue's subtree uses, or what one user or group uses there.
type account struct {
	accountID
	used, driversUse  amounts
	jobs, runningJobs int
}

// accounts opens an account when it is first asked for.
type accounts map[accountID]*account

func (as accounts) get(id accountID) *account {
	if as[id] == nil {
		as[id] = &account{accountID: id}
	}
	return as[id]
}

func (as accounts) ofQueue(q *queue) *account { return as.get(accountID{queue: q.path}) }

func (as accounts) ofUser(q *queue, user string) *account {
	return as.get(accountID{queue: q.path, user: user})
}

// addCharge adds a task's charge to its job and accounts a number of times, which is -1 to take it off.
func (t *task) addCharge(times int) {
	j := t.job
	if j == nil {
		return
	}
	j.charged += times
	j.used = j.used.plus(t.charge, times)
	for _, a := range j.accounts {
		a.used = a.used.plus(t.charge, times)
		if t.Spec.Driver {
			a.driversUse = a.driversUse.plus(t.charge, times)
		}
	}
}
