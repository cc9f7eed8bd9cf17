#include "common/store/rados/pool.h"

#include "common/store/rados/rados_store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

// A long read is cut into pieces that travel and are checksummed side by side.
#define READ_PIECE_BYTES MIB

// Left alone, librados waits five minutes for a monitor, and for ever for anything else.
static const struct {
  const char *name;
  double cephs_default;
  const char *seconds;
} timeouts[] = {
    {"client_mount_timeout", 300, "15"},
    {"rados_mon_op_timeout", 0, "15"},
    {"rados_osd_op_timeout", 0, "60"}, // Ceph can take half a minute to route around a silent OSD.
};

typedef struct address {
  char *user, *pool, *prefix;
} address;

// The parts point into `text`, which is changed.
static status *parse_address(char *text, address *parts) {
  char *slash = strchr(text, '/');
  if (slash) *slash = '\0';
  char *at = strchr(text, '@');
  if (at) *at = '\0';
  *parts = (address){at ? text : NULL, at ? at + 1 : text, slash ? slash + 1 : NULL};
  size_t size = slash ? strlen(parts->prefix) : 0;
  while (size > 0 && parts->prefix[size - 1] == '/') parts->prefix[--size] = '\0';
  if (size > 0 && parts->pool[0] && text[0]) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "write it as " RADOS_SCHEME "POOL/PREFIX or " RADOS_SCHEME "USER@POOL/PREFIX");
}

// Keeps those that the configuration has set.
static status *set_timeouts(rados_t cluster) {
  for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
    char value[64];
    int result = rados_conf_get(cluster, timeouts[i].name, value, sizeof value);
    if (result == 0 && strtod(value, NULL) == timeouts[i].cephs_default) {
      result = rados_conf_set(cluster, timeouts[i].name, timeouts[i].seconds);
    }
    if (result < 0) return status_from_errno(-result, "cannot set Ceph's %s", timeouts[i].name);
  }
  return NULL;
}

static status *connect_to_cluster(pool *objects, const char *user) {
  int result = rados_create(&objects->cluster, user);
  if (result < 0) return status_from_errno(-result, "cannot start librados");
  result = rados_conf_read_file(objects->cluster, NULL);
  if (result == 0) result = rados_conf_parse_env(objects->cluster, NULL);
  if (result < 0) {
    return status_from_errno(-result, "cannot read Ceph's configuration, from the file that "
                                      "CEPH_CONF names or else /etc/ceph/ceph.conf");
  }
  TRY(set_timeouts(objects->cluster));
  result = rados_connect(objects->cluster);
  if (result == 0) return NULL;
  return status_from_errno(-result, "cannot connect to Ceph; check that its monitors are up, and "
                                    "the addresses and keyring in its configuration");
}

static status *connect_to_pool(pool *objects, const address *parts) {
  TRY(connect_to_cluster(objects, parts->user));
  int result = rados_ioctx_create(objects->cluster, parts->pool, &objects->io);
  if (result == -ENOENT) {
    return status_new(STATUS_NOT_FOUND,
                      "there is no pool %s; make it with: ceph osd pool create %s", parts->pool,
                      parts->pool);
  }
  if (result < 0) return status_from_errno(-result, "cannot use the pool %s", parts->pool);
  rados_ioctx_set_namespace(objects->io, parts->prefix);
  // Otherwise a full pool makes writes wait, and deletions with them.
  rados_set_pool_full_try(objects->io);
  return NULL;
}

status *pool_connect(pool *objects, const char *location) {
  *objects = (pool){.location = string_copy(location)};
  char *text = string_copy(location + strlen(RADOS_SCHEME));
  address parts;
  status *failure = parse_address(text, &parts);
  if (!failure) failure = connect_to_pool(objects, &parts);
  free(text);
  return failure;
}

void pool_disconnect(pool *objects) {
  if (objects->io) rados_ioctx_destroy(objects->io);
  if (objects->cluster) rados_shutdown(objects->cluster);
  free(objects->location);
}

pool_name pool_name_format(const char *format, ...) {
  pool_name name;
  va_list arguments;
  va_start(arguments, format);
  int size = vsnprintf(name.text, sizeof name.text, format, arguments);
  va_end(arguments);
  INVARIANT(size >= 0 && (size_t)size < sizeof name.text);
  return name;
}

status *pool_status(const pool *objects, int result, const char *action, const char *object) {
  if (result >= 0) return NULL;
  const char *hint = result == -ETIMEDOUT    ? " (Ceph does not answer; see ceph status)"
                     : result == -EOPNOTSUPP ? " (the pool must be replicated, not erasure-coded)"
                                             : "";
  status *failure =
      status_from_errno(-result, "cannot %s %s/%s%s", action, objects->location, object, hint);
  return result == -ECANCELED ? status_recode(failure, STATUS_ABORTED) : failure;
}

status *pool_write(pool *objects, const char *object, rados_write_op_t operation) {
  int result = rados_write_op_operate(operation, objects->io, object, NULL, 0);
  rados_release_write_op(operation);
  return pool_status(objects, result, "write", object);
}

status *pool_read(pool *objects, const char *object, size_t size, void *destination,
                  size_t *count) {
  int result = rados_read(objects->io, object, destination, size, 0);
  *count = result < 0 ? 0 : (size_t)result;
  return pool_status(objects, result, "read", object);
}

status *pool_measure(pool *objects, const char *object, uint64_t *size) {
  return pool_status(objects, rados_stat(objects->io, object, size, NULL), "find", object);
}

// ---- Batches

static status *judge(const batch *running, const batch_item *item, int result) {
  if (result == -ENOENT && running->gaps == GAPS_ALLOWED) result = 0;
  if (result == -ENOENT && item->destination) {
    return status_recode(pool_status(running->objects, result, "read", item->object.text),
                         STATUS_DATA_LOSS);
  }
  if (result < 0 || !item->destination || (size_t)result == item->size) {
    return pool_status(running->objects, result, item->destination ? "read" : "write",
                       item->object.text);
  }
  memset(item->destination + result, 0, item->size - (size_t)result);
  if (running->gaps == GAPS_ALLOWED) return NULL;
  return status_new(STATUS_DATA_LOSS, "%s/%s is shorter than it was written",
                    running->objects->location, item->object.text);
}

static void finish_oldest(batch *running) {
  batch_item *item = &running->items[running->finished++ % BATCH_WIDTH];
  rados_aio_wait_for_complete(item->completion);
  int result = rados_aio_get_return_value(item->completion);
  rados_aio_release(item->completion);
  running->failure = status_first(running->failure, judge(running, item, result));
}

// NULL if the batch has failed.
static batch_item *next_item(batch *running, pool_name object) {
  if (running->started - running->finished == BATCH_WIDTH) finish_oldest(running);
  if (running->failure) return NULL;
  batch_item *item = &running->items[running->started % BATCH_WIDTH];
  *item = (batch_item){.object = object};
  INVARIANT(rados_aio_create_completion2(NULL, NULL, &item->completion) == 0);
  return item;
}

static void note_start(batch *running, batch_item *item, int result) {
  if (result >= 0) {
    running->started++;
    return;
  }
  rados_aio_release(item->completion);
  running->failure = pool_status(running->objects, result, "reach", item->object.text);
}

void batch_write(batch *running, pool_name object, rados_write_op_t operation) {
  batch_item *item = next_item(running, object);
  if (item) {
    note_start(running, item,
               rados_aio_write_op_operate(operation, running->objects->io, item->completion,
                                          object.text, NULL, 0));
  }
  rados_release_write_op(operation);
}

void batch_remove(batch *running, pool_name object) {
  rados_write_op_t operation = rados_create_write_op();
  rados_write_op_remove(operation);
  batch_write(running, object, operation);
}

static void batch_read(batch *running, pool_name object, uint64_t offset, size_t size,
                       uint8_t *destination) {
  batch_item *item = next_item(running, object);
  if (!item) return;
  item->destination = destination;
  item->size = size;
  note_start(running, item,
             rados_aio_read(running->objects->io, object.text, item->completion,
                            (char *)destination, size, offset));
}

status *batch_finish(batch *running) {
  while (running->finished < running->started) finish_oldest(running);
  status *failure = running->failure;
  running->failure = NULL;
  return failure;
}

// ---- Stripes

pool_name stripe_name(const stripes *layout, uint64_t stripe) {
  return pool_name_format("%s.%" PRIu64, layout->stem.text, stripe);
}

uint64_t stripe_count(const stripes *layout, uint64_t size) {
  return (size + layout->stripe_bytes - 1) / layout->stripe_bytes;
}

status *stripes_read(pool *objects, const stripes *layout, batch_gaps gaps, uint64_t offset,
                     size_t size, uint8_t *destination) {
  batch reads = {.objects = objects, .gaps = gaps};
  for (size_t done = 0, piece; done < size; done += piece) {
    uint64_t within = (offset + done) % layout->stripe_bytes;
    piece = MIN_OF(MIN_OF(size - done, READ_PIECE_BYTES), layout->stripe_bytes - within);
    batch_read(&reads, stripe_name(layout, (offset + done) / layout->stripe_bytes), within, piece,
               destination + done);
  }
  return batch_finish(&reads);
}

status *stripes_remove(pool *objects, const stripes *layout, uint64_t count) {
  batch removals = {.objects = objects, .gaps = GAPS_ALLOWED};
  for (uint64_t i = 0; i < count; i++) batch_remove(&removals, stripe_name(layout, i));
  return batch_finish(&removals);
}
