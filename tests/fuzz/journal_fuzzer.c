// Writes a journal as the input says, damages its files as the input says, and recovers it. What
// is read must be what was written, and no one flip, cut or missing file may lose a record in
// silence. (Wider damage to the tail can pass for a torn append.)
#include "common/base/encoding.h"
#include "common/store/directory/files.h"
#include "common/store/journal/format.h"
#include "tests/support/simulated_disk.h"

#include <inttypes.h>

enum { MAX_RECORDS = 24, MAX_HARMS = 8, MAX_SEGMENTS = 8, SIZE_STEP = 23 };

typedef enum harm { FLIP, OVERWRITE, FORGE, CUT, REMOVE, HARM_KINDS } harm;

typedef struct trial {
  decoder in;
  simulated_disk *disk;
  file_system *files;
  store *storage;
  size_t sizes[MAX_RECORDS];
  uint64_t records, salt;
  int harms;
  bool overwritten, forged;
} trial;

static bytes record_of(const trial *run, uint64_t number, buffer *space) {
  space->size = 0;
  memset(buffer_extend(space, run->sizes[number]), (int)number, run->sizes[number]);
  return buffer_bytes(space);
}

static void write_journal(trial *run) {
  journal *writer;
  INVARIANT(!journal_create(run->storage, "log", &writer));
  run->records = decode_u8(&run->in) % (MAX_RECORDS + 1);
  buffer space = {0};
  for (uint64_t i = 0; i < run->records; i++) {
    run->sizes[i] = 1 + (size_t)decode_u8(&run->in) * SIZE_STEP;
    INVARIANT(!journal_append(writer, record_of(run, i, &space)));
  }
  buffer_free(&space);
  journal_close(writer);
  INVARIANT(!run->storage->backend->journals->fence(run->storage, "log"));
  journal_label label;
  INVARIANT(!journal_label_read(run->storage, "log", &label));
  run->salt = label.salt;
}

// A header with a right checksum, which mutation alone would never find.
static void forge(trial *run, uint64_t index, size_t offset, buffer *contents) {
  frame header = {.offset = offset / FRAME_ALIGNMENT * FRAME_ALIGNMENT};
  header.kind = (frame_kind)(decode_u8(&run->in) % 4);
  header.number = decode_varint(&run->in);
  header.body_size = decode_varint(&run->in);
  if (header.offset + FRAME_HEADER_BYTES > contents->size) return;
  frame_encode(&header, segment_key(run->salt, index), contents->data + header.offset);
  run->forged = true;
}

static void alter(trial *run, harm kind, uint64_t index, buffer *contents) {
  size_t offset = decode_varint(&run->in) % contents->size;
  if (kind == FLIP) contents->data[offset] ^= decode_u8(&run->in);
  if (kind == CUT) contents->size = offset;
  if (kind == FORGE) forge(run, index, offset, contents);
  if (kind == OVERWRITE) {
    bytes junk = decode_sized(&run->in);
    bytes_put(contents->data + offset,
              bytes_of(junk.data, MIN_OF(junk.size, contents->size - offset)));
  }
}

static void harm_a_segment(trial *run) {
  harm kind = decode_u8(&run->in) % HARM_KINDS;
  uint64_t index = decode_u8(&run->in) % MAX_SEGMENTS;
  file_path path = path_format(SIMULATED_STORE_PATH "/journals/log/sealed/%010" PRIu64, index);
  file_system *files = run->files;
  int file = files->open(files, path.text, OPEN_READ);
  if (file < 0) return;
  buffer contents = {0};
  size_t size = (size_t)files->size(files, file);
  files->read(files, file, 0, size, buffer_extend(&contents, size));
  files->close(files, file);
  files->remove(files, path.text);
  if (kind != REMOVE && size > 0) {
    alter(run, kind, index, &contents);
    file = files->open(files, path.text, OPEN_CREATE);
    files->write(files, file, 0, buffer_bytes(&contents), NO_BYTES);
    files->close(files, file);
  }
  buffer_free(&contents);
  run->harms++;
  run->overwritten |= kind == OVERWRITE;
}

static status *recover(trial *run, uint64_t *next) {
  TRY(store_seal_journal(run->storage, "log"));
  journal_reader *reader;
  TRY(journal_reader_open(run->storage, "log", *next, &reader));
  buffer space = {0};
  status *failure;
  for (bytes record; !(failure = journal_reader_next(reader, &record)) && record.size; ++*next) {
    INVARIANT(*next < run->records && bytes_equal(record, record_of(run, *next, &space)));
  }
  buffer_free(&space);
  journal_reader_close(reader);
  return failure;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  trial run = {.in = decoder_of(bytes_of(data, size)), .disk = simulated_disk_new(0)};
  simulated_process *process = simulated_process_new(run.disk);
  run.files = simulated_process_files(process);
  INVARIANT(!simulated_store_open(process, &run.storage));
  write_journal(&run);
  uint64_t next = decode_u8(&run.in) % (run.records + 1);
  if (decode_u8(&run.in) % 2) INVARIANT(!store_seal_journal(run.storage, "log"));
  for (int i = 0; i < MAX_HARMS && run.in.rest.size; i++) harm_a_segment(&run);

  status *failure = recover(&run, &next);
  if (failure) {
    INVARIANT(run.harms > 0 && status_is(failure, STATUS_DATA_LOSS));
  } else if (run.harms <= 1 && !run.overwritten && !run.forged) {
    INVARIANT(next == run.records);
  }
  status_free(failure);
  store_close(run.storage);
  simulated_disk_free(run.disk);
  return 0;
}
