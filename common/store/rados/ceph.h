// The RADOS store's parts, to each other. Its objects, all in the namespace PREFIX:
//
//   stele-store              the marker
//   index.SHARD              see index.h; the keys are in blobs.c and journals.c
//   blob.NAME.STRIPE
//   segment.ID.INDEX.STRIPE
#pragma once

#include "common/store/rados/index.h"

typedef struct ceph_store {
  store base;
  pool objects;
} ceph_store;

static inline pool *pool_of(store *storage) {
  return &CONTAINER_OF(storage, ceph_store, base)->objects;
}

blob *ceph_open_stripes(store *storage, const stripes *layout, batch_gaps gaps, uint64_t size);

extern const blob_backend ceph_blobs;
extern const journal_backend ceph_journals;
