package watch

import "k8s.io/client-go/tools/cache"

// unpacked returns a packed pod as a v1.Pod, and anything else as it is.
func unpacked(object any) any {
	if packed, isPacked := object.(*PackedPod); isPacked {
		return packed.Unpack()
	}
	return object
}

func allUnpacked(objects []any) []any {
	for i, object := range objects {
		objects[i] = unpacked(object)
	}
	return objects
}

// unpackingInformer shows the store of packed pods to code that expects a v1.Pod. Its handlers would get packed pods,
// and the plugins that allot runs add no handler.
type unpackingInformer struct{ cache.SharedIndexInformer }

func (u unpackingInformer) GetStore() cache.Store { return u.GetIndexer() }

func (u unpackingInformer) GetIndexer() cache.Indexer {
	return unpackingIndexer{u.SharedIndexInformer.GetIndexer()}
}

func (u unpackingInformer) AddIndexers(indexers cache.Indexers) error {
	ofPacked := cache.Indexers{}
	for name, index := range indexers {
		ofPacked[name] = func(object any) ([]string, error) { return index(unpacked(object)) }
	}
	return u.SharedIndexInformer.AddIndexers(ofPacked)
}

// unpackingIndexer is for reading only.
type unpackingIndexer struct{ cache.Indexer }

func (u unpackingIndexer) List() []any { return allUnpacked(u.Indexer.List()) }

func (u unpackingIndexer) Get(like any) (object any, exists bool, err error) {
	object, exists, err = u.Indexer.Get(like)
	return unpacked(object), exists, err
}

func (u unpackingIndexer) GetByKey(key string) (object any, exists bool, err error) {
	object, exists, err = u.Indexer.GetByKey(key)
	return unpacked(object), exists, err
}

func (u unpackingIndexer) ByIndex(index, value string) ([]any, error) {
	objects, err := u.Indexer.ByIndex(index, value)
	return allUnpacked(objects), err
}

func (u unpackingIndexer) Index(index string, like any) ([]any, error) {
	objects, err := u.Indexer.Index(index, like)
	return allUnpacked(objects), err
}
