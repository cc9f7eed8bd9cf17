#include "client/cli/transfer/source.h"

#include "client/cli/library.h"
#include "client/cli/text/quoting.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#define READ_BYTES (256 * KIB)
#define NO_CONVERTER ((iconv_t) - 1)

struct source {
  gzFile file;
  bool has_ended;
  uint64_t reported_bytes;
  buffer ready;
  size_t skipped; // Of `ready`.

  iconv_t converter;
  const char *encoding;
  buffer unconverted;
};

static status *open_path(const char *path, int *descriptor) {
  *descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  return *descriptor < 0 ? FILE_FAILURE("open %s", path) : NULL;
}

status *read_whole_file(const char *path, size_t max_bytes, buffer *out) {
  int descriptor;
  TRY(open_path(path, &descriptor));
  ssize_t size;
  do {
    uint8_t *room = buffer_reserve(out, 16 * KIB);
    size = read(descriptor, room, out->capacity - out->size);
    if (size > 0) out->size += (size_t)size;
  } while (size > 0 && out->size <= max_bytes);
  status *failure = size < 0   ? FILE_FAILURE("read %s", path)
                    : size > 0 ? BAD_INPUT("%s is larger than %zu MiB", path, max_bytes / MIB)
                               : NULL;
  close(descriptor);
  return failure;
}

status *source_open(const char *path, source **out) {
  int descriptor;
  TRY(open_path(path, &descriptor));
  source *in = *out = NEW(source);
  in->converter = NO_CONVERTER;
  in->file = gzdopen(descriptor, "rb");
  INVARIANT(in->file);
  gzbuffer(in->file, READ_BYTES / 4);
  return NULL;
}

void source_close(source *in) {
  if (!in) return;
  gzclose(in->file);
  if (in->converter != NO_CONVERTER) iconv_close(in->converter);
  buffer_free(&in->ready);
  buffer_free(&in->unconverted);
  free(in);
}

// Converts as much of `*text` as it can. Returns 0, or iconv's reason for stopping.
static int convert(iconv_t converter, buffer *out, bytes *text) {
  char *from = (char *)text->data;
  int reason = E2BIG;
  while (text->size && reason == E2BIG) {
    size_t room = 2 * text->size + 16;
    char *to = (char *)buffer_reserve(out, room);
    reason = iconv(converter, &from, &text->size, &to, &room) == (size_t)-1 ? errno : 0;
    out->size = (size_t)((uint8_t *)to - out->data);
  }
  text->data = (const uint8_t *)from;
  return text->size ? reason : 0;
}

static status *convert_pending(source *in) {
  bytes rest = buffer_bytes(&in->unconverted);
  int reason = convert(in->converter, &in->ready, &rest);
  if (reason == EILSEQ || (reason && in->has_ended)) {
    return BAD_INPUT("the text is not valid %s; name its encoding with --encoding", in->encoding);
  }
  if (rest.size) memmove(in->unconverted.data, rest.data, rest.size);
  in->unconverted.size = rest.size;
  return NULL;
}

static status *read_more(source *in) {
  bool converts = in->converter != NO_CONVERTER;
  buffer *to = converts ? &in->unconverted : &in->ready;
  int size = gzread(in->file, buffer_reserve(to, READ_BYTES), READ_BYTES);
  if (size <= 0) {
    int code;
    gzerror(in->file, &code);
    if (code == Z_ERRNO) return FILE_FAILURE("read");
    if (code)
      return BAD_INPUT("the gzip data %s", code == Z_BUF_ERROR ? "is cut short" : "is damaged");
    in->has_ended = true;
  } else {
    to->size += (size_t)size;
  }
  return converts ? convert_pending(in) : NULL;
}

status *source_peek(source *in, size_t wanted, bytes *ahead) {
  while (in->ready.size - in->skipped < wanted && !in->has_ended) {
    if (in->skipped) {
      in->ready.size -= in->skipped;
      memmove(in->ready.data, in->ready.data + in->skipped, in->ready.size);
      in->skipped = 0;
    }
    TRY(read_more(in));
  }
  buffer_reserve(&in->ready, 1);
  *ahead = bytes_of(in->ready.data + in->skipped, in->ready.size - in->skipped);
  return NULL;
}

void source_skip(source *in, size_t size) {
  INVARIANT(size <= in->ready.size - in->skipped);
  in->skipped += size;
}

uint64_t source_progress(source *in) {
  int64_t offset = gzoffset(in->file); // Fails on a pipe.
  uint64_t now = offset < 0 ? (uint64_t)gztell(in->file) : (uint64_t)offset;
  uint64_t added = now > in->reported_bytes ? now - in->reported_bytes : 0;
  in->reported_bytes += added;
  return added;
}

const char *take_byte_order_mark(bytes *text) {
  static const char *const marks[][2] = {
      {"\xef\xbb\xbf", "UTF-8"}, {"\xff\xfe", "UTF-16LE"}, {"\xfe\xff", "UTF-16BE"}};
  for (size_t i = 0; i < COUNT_OF(marks); i++) {
    bytes mark = bytes_of_string(marks[i][0]);
    if (!bytes_has_prefix(*text, mark)) continue;
    *text = bytes_of(text->data + mark.size, text->size - mark.size);
    return marks[i][1];
  }
  return NULL;
}

status *source_decode(source *in, const char *encoding) {
  bytes ahead;
  TRY(source_peek(in, 3, &ahead));
  const char *marked = take_byte_order_mark(&ahead);
  in->skipped = in->ready.size - ahead.size;
  in->encoding = marked ? marked : encoding;
  if (!in->encoding || strcasecmp(in->encoding, "UTF-8") == 0) return NULL;
  in->converter = iconv_open("UTF-8", in->encoding);
  if (in->converter == NO_CONVERTER) {
    return BAD_INPUT("no encoding '%s'; 'iconv -l' lists them", SHOWN(in->encoding));
  }
  buffer_assign(&in->unconverted, ahead);
  in->ready.size = in->skipped = 0;
  return convert_pending(in);
}

bool convert_to_utf8(buffer *out, bytes text, const char *encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == NO_CONVERTER) return false;
  while (convert(converter, out, &text)) {
    buffer_append(out, LITERAL("\xef\xbf\xbd"));
    text = bytes_of(text.data + 1, text.size - 1);
  }
  iconv_close(converter);
  return true;
}
