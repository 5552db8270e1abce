// Package records keeps a ledger of usage in the cluster, as one UsageRecord for each day.
package records

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/crds"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// maxSkew is how far ahead of this machine's clock a record may end. Nothing is counted until that time.
const maxSkew = time.Hour

// Store is the records of one installation. Only SetAside is safe for concurrent use.
type Store struct {
	objects dynamic.ResourceInterface
	names   metadata.ResourceInterface
	owner   string
	log     *slog.Logger

	known    map[string]*object    // by name, as last read or written
	byDay    map[usage.Day]*object // the records that the ledger goes on
	unsaved  map[usage.Day]bool
	setAside atomic.Int64
}

type object struct {
	name, version string
	// record has no rows, and is zero if the object is set aside.
	record usage.Record
	data   []byte
}

func (o *object) isSetAside() bool { return o.data == nil }

// NewStore returns the store of the records that have an owner's name, in a namespace.
func NewStore(clients client.Clients, namespace, owner string, log *slog.Logger) *Store {
	return &Store{
		objects: clients.Dynamic.Resource(crds.UsageRecords).Namespace(namespace),
		names:   clients.Metadata.Resource(crds.UsageRecords).Namespace(namespace),
		owner:   owner, log: log.With("namespace", namespace),
		known: map[string]*object{}, byDay: map[usage.Day]*object{}, unsaved: map[usage.Day]bool{},
	}
}

// SetAside counts the records that cannot be read.
func (s *Store) SetAside() int { return int(s.setAside.Load()) }

func (s *Store) count() {
	var count int64
	for _, o := range s.known {
		if o.isSetAside() {
			count++
		}
	}
	s.setAside.Store(count)
}

// Refresh reads the records that have changed since its last call. A standby calls it too, so that a takeover has
// only the last days to read.
func (s *Store) Refresh(ctx context.Context) error {
	var list *metav1.PartialObjectMetadataList
	err := client.WithTimeout(ctx, func(ctx context.Context) (err error) {
		list, err = s.names.List(ctx, metav1.ListOptions{LabelSelector: keys.UsageOfLabel + "=" + s.owner})
		return err
	})
	if apierrors.IsNotFound(err) { // The kind is not installed yet.
		list, err = &metav1.PartialObjectMetadataList{}, nil
	}
	if err != nil {
		return err
	}
	defer s.count()
	listed := map[string]bool{}
	for _, item := range list.Items {
		listed[item.Name] = true
		if o := s.known[item.Name]; o != nil && o.version == item.ResourceVersion {
			continue
		}
		if _, err := s.read(ctx, item.Name); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	maps.DeleteFunc(s.known, func(name string, _ *object) bool { return !listed[name] })
	return nil
}

func (s *Store) read(ctx context.Context, name string) (*object, error) {
	var found *unstructured.Unstructured
	err := client.WithTimeout(ctx, func(ctx context.Context) (err error) {
		found, err = s.objects.Get(ctx, name, metav1.GetOptions{})
		return err
	})
	if err != nil {
		delete(s.known, name)
		return nil, err
	}
	o := &object{name: name, version: found.GetResourceVersion()}
	s.known[name] = o
	if labels := found.GetLabels(); labels[keys.SetAsideLabel] != "" || labels[keys.UsageOfLabel] != s.owner {
		return o, nil
	}
	if damage := o.decode(found); damage != nil {
		s.log.Error("a usage record cannot be read, so it is set aside and its usage is left out",
			"usageRecord", name, "error", damage)
		s.label(ctx, o, damage)
	}
	return o, nil
}

func (o *object) decode(found *unstructured.Unstructured) error {
	text, _ := found.Object["data"].(string)
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return fmt.Errorf("it is not in base64: %w", err)
	}
	record, err := usage.Decode(data)
	if err != nil {
		return err
	}
	if time.Until(record.Through) > maxSkew {
		return fmt.Errorf("it ends in the future, at %s", record.Through.Format(time.RFC3339))
	}
	record.Rows = nil
	o.record, o.data = record, data
	return nil
}

// label helps people to find a damaged record. One of a later version is sound, and is read again after an upgrade.
func (s *Store) label(ctx context.Context, o *object, damage error) {
	if errors.Is(damage, usage.ErrLaterVersion) {
		return
	}
	patch := fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q, "labels": {%q: "damaged"}}}`,
		o.version, keys.SetAsideLabel)
	err := client.WithTimeout(ctx, func(ctx context.Context) error {
		_, err := s.names.Patch(ctx, o.name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
	// A standby may not write, so it leaves the record to be read again.
	if err != nil {
		o.version = ""
	}
}

// Load returns a ledger of all that can be read. Later saves are of that ledger.
func (s *Store) Load(ctx context.Context) (*usage.Ledger, error) {
	if err := s.Refresh(ctx); err != nil {
		return nil, err
	}
	clear(s.byDay)
	for _, name := range slices.Sorted(maps.Keys(s.known)) {
		o := s.known[name]
		if o.isSetAside() {
			continue
		}
		// Two records of one day may overlap, so only the record that reaches further counts.
		other := s.byDay[o.record.Day]
		if other != nil {
			s.log.Warn("two usage records cover the same day, so only the record that ends later counts",
				"one", other.name, "other", name)
		}
		if other == nil || o.record.Through.After(other.record.Through) {
			s.byDay[o.record.Day] = o
		}
	}
	ledger := &usage.Ledger{}
	for _, o := range s.byDay {
		ledger.Load(o.record, o.data)
	}
	return ledger, nil
}
