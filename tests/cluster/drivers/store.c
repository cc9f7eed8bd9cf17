// Drives the store named by its argument. For each command line on standard input it prints "OK"
// and the result, or the status's code and message. Records and blobs are made of one byte,
// repeated.
//
//   create JOURNAL   append BYTES   trim FIRST   read JOURNAL FIRST   delete-journal JOURNAL
//   begin BLOB BYTES   finish   size BLOB   delete-blob BLOB   blobs
//   hold COUNT: lets so many RADOS writes go by, then prints "HELD" and waits for a line
#include "common/store/any/any_store.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

enum { FILLER = 0x5a };

typedef struct session {
  store *storage;
  journal *log;
  blob_writer *unfinished;
  buffer scratch, result;
} session;

static thread_local int64_t writes_before_hold = -1;

// Stands between the store and librados's function of this name.
typedef int write_function(void *operation, void *io, const char *object, void *time, int flags);
write_function rados_write_op_operate;

int rados_write_op_operate(void *operation, void *io, const char *object, void *time, int flags) {
  if (writes_before_hold-- == 0) {
    puts("HELD");
    fflush(stdout);
    INVARIANT(getchar() == '\n');
  }
  write_function *real = (write_function *)dlsym(RTLD_NEXT, "rados_write_op_operate");
  return real(operation, io, object, time, flags);
}

static bytes filler(session *self, size_t size) {
  self->scratch.size = 0;
  memset(buffer_extend(&self->scratch, size), FILLER, size);
  return buffer_bytes(&self->scratch);
}

static status *count_records(session *self, const char *name, uint64_t first) {
  TRY(store_seal_journal(self->storage, name));
  journal_reader *reader;
  TRY(journal_reader_open(self->storage, name, first, &reader));
  status *failure;
  for (bytes record; !(failure = journal_reader_next(reader, &record)) && record.size; first++) {
    INVARIANT(bytes_equal(record, filler(self, record.size)));
  }
  journal_reader_close(reader);
  buffer_printf(&self->result, " %" PRIu64, first);
  return failure;
}

static status *begin_blob(session *self, const char *name, size_t size) {
  blob_writer_abandon(self->unfinished);
  self->unfinished = NULL;
  TRY(blob_writer_open(self->storage, name, &self->unfinished));
  return blob_writer_append(self->unfinished, filler(self, size));
}

static status *finish_blob(session *self) {
  blob_writer *writer = self->unfinished;
  self->unfinished = NULL;
  return blob_writer_finish(writer);
}

static status *measure_blob(session *self, const char *name) {
  buffer contents = {0};
  status *failure = store_read_blob(self->storage, name, &contents);
  INVARIANT(bytes_equal(buffer_bytes(&contents), filler(self, contents.size)));
  buffer_printf(&self->result, " %zu", contents.size);
  buffer_free(&contents);
  return failure;
}

static status *list_blobs(session *self) {
  string_list names = {0};
  TRY(store_list_blobs(self->storage, &names));
  for (size_t i = 0; i < names.count; i++) buffer_printf(&self->result, " %s", names.items[i]);
  string_list_free(&names);
  return NULL;
}

static status *run(session *self, const char *line) {
  char command[32] = "", name[64] = "", last[32] = "";
  int words = sscanf(line, "%31s %63s %31s", command, name, last);
  uint64_t number = strtoull(words == 2 ? name : last, NULL, 10);
  if (!self->storage) return status_new(STATUS_FAILED_PRECONDITION, "the store did not open");
  if (!strcmp(command, "create")) return journal_create(self->storage, name, &self->log);
  if (!strcmp(command, "append")) return journal_append(self->log, filler(self, number));
  if (!strcmp(command, "trim")) return journal_trim(self->log, number);
  if (!strcmp(command, "read")) return count_records(self, name, number);
  if (!strcmp(command, "delete-journal")) return store_delete_journal(self->storage, name);
  if (!strcmp(command, "begin")) return begin_blob(self, name, number);
  if (!strcmp(command, "finish")) return finish_blob(self);
  if (!strcmp(command, "size")) return measure_blob(self, name);
  if (!strcmp(command, "delete-blob")) return store_delete_blob(self->storage, name);
  if (!strcmp(command, "blobs")) return list_blobs(self);
  INVARIANT(!strcmp(command, "hold"));
  writes_before_hold = (int64_t)number;
  return NULL;
}

static void report(session *self, status *failure) {
  printf("%s%s%s\n", status_code_name(status_code_of(failure)),
         failure ? " " : buffer_string(&self->result), status_message(failure));
  fflush(stdout);
  self->result.size = 0;
  status_free(failure);
}

int main(int argc, char **argv) {
  INVARIANT(argc == 2);
  session self = {0};
  report(&self, store_open(argv[1], &self.storage));
  for (char line[128]; fgets(line, sizeof line, stdin);) {
    report(&self, run(&self, line));
  }
  blob_writer_abandon(self.unfinished);
  journal_close(self.log);
  store_close(self.storage);
  buffer_free(&self.scratch);
  buffer_free(&self.result);
  return EXIT_SUCCESS;
}
