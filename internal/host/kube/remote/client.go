// Package remote asks a running allot over its API, and finds it first.
package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

const (
	requestTimeout = 30 * time.Second
	maxBytes       = 256 << 20
	pageSize       = "1000"
)

// Client speaks to the replica of allot that schedules.
type Client struct {
	// Base is the URL of its routes, which Transport reaches.
	Base      *url.URL
	Transport http.RoundTripper
	About     view.About
}

// Refusal is an answer other than 200, from allot or from the API server on the way.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// IsUnknown reports whether an error says that there is no such pod or job.
func IsUnknown(err error) bool {
	refusal, answered := errors.AsType[*Refusal](err)
	return answered && refusal.Status == http.StatusNotFound
}

// IsForbidden reports whether an error says that the user may not ask that.
func IsForbidden(err error) bool {
	refusal, answered := errors.AsType[*Refusal](err)
	return answered && refusal.Status == http.StatusForbidden
}

func (c *Client) read(ctx context.Context, route string, query url.Values) ([]byte, error) {
	address := c.Base.JoinPath("api/v1", route)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: c.Transport, Timeout: requestTimeout}).Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller says what it was asking
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBytes))
	err = errors.Join(err, response.Body.Close())
	if err != nil || response.StatusCode == http.StatusOK {
		return body, err
	}
	return nil, refusalOf(response, body)
}

func refusalOf(response *http.Response, body []byte) *Refusal {
	var problem struct {
		Detail, Message string
		Errors          []struct{ Location, Message string }
	}
	_ = json.Unmarshal(body, &problem) // without a readable body, the status is the message
	for _, e := range problem.Errors {
		problem.Detail += ": " + e.Location + ": " + e.Message
	}
	return &Refusal{response.StatusCode, cmp.Or(problem.Detail, problem.Message, strings.ToLower(response.Status))}
}

func get[T any](ctx context.Context, c *Client, route string, query url.Values) (answer T, err error) {
	body, err := c.read(ctx, route, query)
	if err == nil && json.Unmarshal(body, &answer) != nil {
		err = fmt.Errorf("what answers at %s is not allot", c.Base.Redacted())
	}
	return answer, err
}

// list returns all pages of a list.
func list[T any](ctx context.Context, c *Client, route string, query url.Values) (items []T, err error) {
	query.Set("limit", pageSize)
	for {
		page, err := get[view.Page[T]](ctx, c, route, query)
		items = append(items, page.Items...)
		if err != nil || page.Next == "" {
			return items, err
		}
		query.Set("after", page.Next)
	}
}

// Queues returns the whole tree, each parent before its children.
func (c *Client) Queues(ctx context.Context) ([]view.Queue, error) {
	return list[view.Queue](ctx, c, "queues", url.Values{})
}

// Jobs returns the jobs of a namespace.
func (c *Client) Jobs(ctx context.Context, namespace string) ([]view.Job, error) {
	jobs, err := list[view.Job](ctx, c, "jobs", url.Values{"search": {namespace}})
	return slices.DeleteFunc(jobs, func(j view.Job) bool { return j.Namespace != namespace }), err
}

// JobWithPods finds a job as [Client.Job] does.
func (c *Client) JobWithPods(ctx context.Context, name view.JobName) (*view.Job, error) {
	query := url.Values{"namespace": {name.Namespace}, "kind": {name.Kind}, "name": {name.Name}}
	found, err := get[view.JobWithPods](ctx, c, "job", query)
	found.Job.Pods = found.Pods
	return &found.Job, err
}

// Usage returns a report.
func (c *Client) Usage(ctx context.Context, r view.UsageRequest) (*view.UsageReport, error) {
	query := url.Values{"since": {r.Since}, "until": {r.Until}, "by": {r.By}, "queue": {r.Queue}}
	return get[*view.UsageReport](ctx, c, "usage", query)
}

// Pod explains a pod.
func (c *Client) Pod(ctx context.Context, namespace, name string) (*view.Explanation, error) {
	return get[*view.Explanation](ctx, c, "explain/pod", url.Values{"namespace": {namespace}, "name": {name}})
}

// Job explains a job.
func (c *Client) Job(ctx context.Context, job view.JobName) (*view.JobExplanation, error) {
	query := url.Values{"namespace": {job.Namespace}, "kind": {job.Kind}, "name": {job.Name}}
	return get[*view.JobExplanation](ctx, c, "explain/job", query)
}

// Policy returns the policy in force, in allot's own format.
func (c *Client) Policy(ctx context.Context) (string, error) {
	text, err := c.read(ctx, "policy", nil)
	return string(text), err
}
