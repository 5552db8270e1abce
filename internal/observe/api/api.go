// Package api is version 1 of allot's JSON API. Its OpenAPI description is made from the types of its answers.
package api

import (
	"context"
	"encoding/base64"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

// Prefix begins every route.
const Prefix = "/api/v1"

// Paging is the parameters of every list.
type Paging struct {
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	After string `query:"after" maxLength:"4096" doc:"The previous page's next. No item shifts when others come or go"`
}

// Searching is the parameters of a list that can be searched.
type Searching struct {
	Paging
	Search string `query:"search" maxLength:"256" doc:"Words that must each be in some name, in any letter case"`
}

// InQueue is the parameters of a list that can also be held to a queue.
type InQueue struct {
	Searching
	Queue string `query:"queue" doc:"Only what is in this queue, or below it"`
}

type filtering struct {
	InQueue
	State string `query:"state" enum:"waiting,running,leaving" doc:"A job is in the state of each of its pods"`
}

// Naming is the parameters that name a pod or a job.
type Naming struct {
	Namespace string `query:"namespace" default:"default"`
	Name      string `query:"name" required:"true"`
}

type jobNaming struct {
	Naming
	Kind string `query:"kind" doc:"Needed only to tell jobs of one name apart"`
}

type historyChoice struct {
	Queue    string `query:"queue" required:"true"`
	Resource string `query:"resource" required:"true"`
}

type usageChoice struct {
	Since string `query:"since" doc:"The first day in UTC: a date, or a time ago. The default is 7d"`
	Until string `query:"until" doc:"The last day, likewise. The default is today"`
	By    string `query:"by" doc:"Any of day,queue,namespace,user,pool. The default is queue"`
	Queue string `query:"queue" doc:"Only what is in this queue, or below it"`
}

type answer[T any] struct{ Body T }

type document struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

// Handler serves the routes below [Prefix].
func Handler(source view.Source, history *view.History) http.Handler {
	config := huma.DefaultConfig("allot", "1")
	config.Info.Description = "A scheduler's queues, pods and preemptions. " +
		"Amounts are cores, bytes or pieces. Fields may be added."
	// Huma's page of docs would load a script from elsewhere.
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.OpenAPIPath = Prefix + "/openapi"
	config.RejectUnknownQueryParameters = true
	config.AllowAdditionalPropertiesByDefault = true
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	routes := http.NewServeMux()
	a := humago.New(routes, config)
	h := handlers{source, history}
	get(a, "about", "Describe this copy of allot, which a standby does too", h.about)
	get(a, "summary", "Sum up the cluster", ofCluster(source, summary))
	get(a, "queues", "List the queues, each parent before its children", h.queues)
	get(a, "history", "List a queue's samples of the last hour", h.samples)
	get(a, "jobs", "List the jobs", ofCluster(source, jobs))
	get(a, "job", "Get a job with its pods", h.job)
	get(a, "starts", "List the waiting jobs, with when each is expected to start", h.starts)
	get(a, "usage", "Sum up the resource-hours of some days", h.usage)
	get(a, "pods", "List the pods", ofCluster(source, pods))
	get(a, "ended", "List the last pods that have ended or been evicted, the newest first", h.ended)
	get(a, "nodes", "List the nodes", ofCluster(source, nodes))
	get(a, "plans", "List the recent preemptions that have victims, the newest first", h.plans)
	get(a, "demand", "List the pods that trigger a scale-up, in groups of alike pods", ofCluster(source, demand))
	get(a, "explain/pod", "Say why a pod waits, or was evicted", h.explainPod)
	get(a, "explain/job", "Say why a job's pods wait, or were evicted", h.explainJob)
	huma.Register(a, operation("policy", "Get the policy in force, as YAML in allot's own format"), h.policy)
	huma.Register(a, operation("policy/schema", "Get the JSON Schema of allot's policy format"), policySchema)
	return routes
}

// schemaName keeps the name under which a schema was released, since generated clients name their types after it.
func schemaName(t reflect.Type, hint string) string {
	if t == reflect.TypeFor[view.Consumer]() {
		return "Holder"
	}
	return huma.DefaultSchemaNamer(t, hint)
}

func operation(route, summary string) huma.Operation {
	return huma.Operation{
		OperationID: strings.ReplaceAll(route, "/", "-"),
		Method:      http.MethodGet,
		Path:        Prefix + "/" + route,
		Summary:     summary,
	}
}

func get[In, Out any](a huma.API, route, summary string, handle handler[In, Out]) {
	huma.Register(a, operation(route, summary), func(ctx context.Context, in *In) (*answer[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, huma.NewError(view.StatusOf(err), err.Error())
		}
		return &answer[Out]{out}, nil
	})
}

// pageOf takes items in the order of their keys.
func pageOf[T any, P view.KeyedPointer[T]](items []P, in Paging) (view.Page[T], error) {
	page := view.Page[T]{Items: []T{}, Total: len(items)}
	after, err := base64.RawURLEncoding.DecodeString(in.After)
	if err != nil {
		return page, view.BadParameter("after must be the next of an earlier page")
	}
	first, found := view.Position(items, string(after))
	if found {
		first++
	}
	end := min(first+in.Limit, len(items))
	for _, item := range items[first:end] {
		page.Items = append(page.Items, *item)
	}
	if end < len(items) {
		page.Next = base64.RawURLEncoding.EncodeToString([]byte(items[end-1].Key()))
	}
	return page, nil
}
