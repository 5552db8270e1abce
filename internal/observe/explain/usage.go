package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// This file has the words for past use, budgets and estimates.

// PastUseFacts returns the figures as readers see them.
func PastUseFacts(p model.PastUse) view.PastUse {
	return view.PastUse{
		HalfLife: p.HalfLife.Seconds(), Faded: p.Faded, Resource: p.Resource, Holds: p.Holds, Weight: p.Weight,
		Level: p.Level,
	}
}

// BudgetFacts returns the figures as readers see them.
func BudgetFacts(b model.BudgetStatus) view.Budget {
	return view.Budget{
		Queue: b.Queue, User: b.User, Resource: b.Resource, Period: string(b.Period), Hours: b.Hours, Spent: b.Spent,
		IsSpent: b.IsSpent, RenewsAt: b.RenewsAt,
	}
}

// Level shows a level of past use as a percentage, to three digits.
func Level(level float64) string {
	if level > 0 && level < 1e-5 {
		return "<0.001%"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*level, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

func owner(queue, user string) string {
	if user != "" {
		return fmt.Sprintf("user %q in queue %s", user, queue)
	}
	return "queue " + queue
}

func spentBudget(reason model.Reason, names *resource.Names) string {
	name := names.Name(reason.Resource)
	hours := rough.Hours(name, float64(reason.Bound)/resource.PerUnit(name))
	return fmt.Sprintf("the budget of %s for %s is spent", hours, owner(reason.Detail, reason.User))
}

// renewal returns a further clause, or "". The simulator leaves out the date.
func renewal(w model.Wait) string {
	switch {
	case w.Period == "":
		return ""
	case w.RenewsAt.IsZero():
		return "; it renews each " + string(w.Period)
	}
	return fmt.Sprintf("; it renews each %s, next at %s", w.Period, w.RenewsAt.UTC().Format(time.RFC3339))
}

func (d details) budget() string {
	b := d.Budget
	if b == nil {
		return ""
	}
	return fmt.Sprintf("%s are spent, of %s a %s; it renews in %s, at %s", rough.Hours(b.Resource, b.Spent),
		rough.Amount(b.Resource, b.Hours), b.Period, d.until(b.RenewsAt), b.RenewsAt.UTC().Format(time.RFC3339))
}

// pastUse leaves out a user beside whom no other waits. It names no sibling, since that may be private.
func (d details) pastUse() string {
	var parts []string
	for _, s := range d.Standings {
		if s.Siblings == 0 && s.User != "" {
			continue
		}
		noun := "other waiting queue"
		if s.User != "" {
			noun = "other waiting user"
		}
		figures := fmt.Sprintf("%s after fading with a half-life of %s, %s held now, weight %v",
			rough.Hours(s.Resource, s.Faded[s.Resource]), rough.Time(s.HalfLife), rough.Amount(s.Resource, s.Holds),
			s.Weight)
		rank := fmt.Sprintf("behind %d of %s (the lowest is at %s)",
			s.Lower, rough.Count(s.Siblings, noun), Level(s.Lowest))
		if s.Siblings == 0 {
			rank = "and no sibling waits now"
		} else if s.Lower == 0 {
			rank = "and no waiting sibling is lower"
		}
		subject := owner(s.Queue, s.User)
		parts = append(parts, fmt.Sprintf("%s is at %s (%s), %s", subject, Level(s.Level), figures, rank))
	}
	return strings.Join(parts, "; ")
}

func (d details) standingFacts() (facts []view.Standing) {
	for _, s := range d.Standings {
		facts = append(facts, view.Standing{
			Queue: s.Queue, User: s.User, PastUse: PastUseFacts(s.PastUse),
			Siblings: s.Siblings, Lower: s.Lower, Lowest: s.Lowest,
		})
	}
	return facts
}

// AddEstimate adds a forecast's answer to the explanation of a waiting pod, before the line that says what to do.
func AddEstimate(x *view.Explanation, e view.Estimate, now time.Time) {
	x.Estimate = &e
	if !e.Start.IsZero() {
		x.ExpectedStart = e.Start
	}
	at := slices.IndexFunc(x.Lines, func(line view.Line) bool { return line.Topic == TopicRemedy })
	if at < 0 {
		at = len(x.Lines)
	}
	x.Lines = slices.Insert(x.Lines, at, view.Line{Topic: TopicStart, Text: Estimate(e, now)})
}

// Estimate says when a pod is expected to start, and what that rests on.
func Estimate(e view.Estimate, now time.Time) string {
	if e.Start.IsZero() {
		return "unknown: " + e.Basis
	}
	return fmt.Sprintf("expected in %s, at %s, unless later pods overtake it; %s",
		rough.Since(now, e.Start.Add(time.Second-1)), e.Start.UTC().Format(time.RFC3339), e.Basis)
}
