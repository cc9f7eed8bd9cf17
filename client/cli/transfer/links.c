// HTML5's parsing rules take quadratic time or memory on some markup, and gumbo aborts on some. It
// has no way to stop early, so its memory comes from an arena, and a parse that goes wrong is left
// by a long jump: from the allocator when it is over budget, or from the handler of SIGABRT.
#include "client/cli/transfer/links.h"

#include "client/cli/library.h"
#include "client/cli/text/quoting.h"
#include "client/cli/transfer/source.h"
#include "common/base/thread.h"

#include <ctype.h>
#include <gumbo.h>
#include <setjmp.h>
#include <signal.h>
#include <time.h>

// Ordinary pages need under a tenth of the time, and half of the memory. Time is also held to the
// size of the tree so far, so that a parse that has stopped making headway is left early.
#define BASE_TIME_US (SECOND_US / 2)
#define TIME_US_A_BYTE 2
#define TREE_BYTES_A_US 4
#define BASE_MEMORY_BYTES (4 * MIB)
#define MEMORY_BYTES_A_BYTE 150
#define MAX_MEMORY_BYTES GIB
#define CHARSET_SEARCH_BYTES (4 * KIB)
enum { ALLOCATIONS_A_CLOCK_READING = 1024 };

typedef struct parser {
  arena pool;
  size_t max_bytes, allocation_count;
  int64_t started_us, max_us; // Of the thread's CPU time.
  sigjmp_buf way_out;
} parser;

static thread_local parser *running_parser;

static int64_t thread_cpu_us(void) {
  struct timespec used;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * SECOND_US + used.tv_nsec / 1000;
}

static bool is_out_of_time(const parser *parse) {
  int64_t earned_us = (int64_t)(parse->pool.heap_bytes / TREE_BYTES_A_US);
  return thread_cpu_us() - parse->started_us > BASE_TIME_US + MIN_OF(parse->max_us, earned_us);
}

static void *allocate_within_budget(void *context, size_t size) {
  parser *parse = context;
  bool reads_clock = ++parse->allocation_count % ALLOCATIONS_A_CLOCK_READING == 0;
  if (parse->pool.heap_bytes + size > parse->max_bytes || (reads_clock && is_out_of_time(parse))) {
    siglongjmp(parse->way_out, 1);
  }
  return arena_allocate(&parse->pool, size);
}

static void keep_until_the_end(void *context, void *block) {
  (void)context, (void)block;
}

// Any other abort goes on when this returns.
static void leave_parser(int signal_number) {
  (void)signal_number;
  if (running_parser) siglongjmp(running_parser->way_out, 1);
}

static void catch_aborts(void) {
  sigaction(SIGABRT, &(struct sigaction){.sa_handler = leave_parser, .sa_flags = SA_NODEFER}, NULL);
}

// The tree lives in `parse->pool`. NULL if the parse was given up.
static const GumboNode *parse_html(parser *parse, bytes text) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, catch_aborts);
  parse->max_bytes = MIN_OF(BASE_MEMORY_BYTES + MEMORY_BYTES_A_BYTE * text.size, MAX_MEMORY_BYTES);
  parse->started_us = thread_cpu_us();
  parse->max_us = TIME_US_A_BYTE * (int64_t)text.size;
  GumboOptions settings = kGumboDefaultOptions;
  settings.allocator = allocate_within_budget;
  settings.deallocator = keep_until_the_end;
  settings.userdata = parse;
  settings.max_errors = 0;
  if (sigsetjmp(parse->way_out, 0)) {
    running_parser = NULL;
    return NULL;
  }
  running_parser = parse;
  const GumboOutput *output =
      gumbo_parse_with_options(&settings, text.size ? (const char *)text.data : "", text.size);
  running_parser = NULL;
  return output->root;
}

static bool is_element(const GumboNode *node, GumboTag tag) {
  return node->type == GUMBO_NODE_ELEMENT && node->v.element.tag == tag;
}

// NULL unless the node is such an element and has the attribute.
static const char *attribute_of(const GumboNode *node, GumboTag tag, const char *name) {
  if (!is_element(node, tag)) return NULL;
  const GumboAttribute *found = gumbo_get_attribute(&node->v.element.attributes, name);
  return found ? found->value : NULL;
}

typedef struct tree_visitor {
  void (*enter)(void *context, const GumboNode *node);
  void (*leave)(void *context, const GumboNode *node); // Optional.
  void *context;
} tree_visitor;

// Keeps its own stack, since a tree may be as deep as its page is long. Passes over what scripts,
// styles and templates hold.
static void walk_tree(const GumboNode *root, const tree_visitor *visitor) {
  typedef struct level {
    const GumboNode *node;
    size_t next_child;
  } level;
  ARRAY(level) stack = {0};
  ARRAY_PUSH(&stack, (level){root, 0});
  while (stack.count) {
    level *top = &stack.items[stack.count - 1];
    const GumboNode *node = top->node;
    if (top->next_child == 0) visitor->enter(visitor->context, node);
    bool descends = node->type == GUMBO_NODE_ELEMENT && !is_element(node, GUMBO_TAG_SCRIPT) &&
                    !is_element(node, GUMBO_TAG_STYLE);
    if (descends && top->next_child < node->v.element.children.length) {
      const GumboNode *child = node->v.element.children.data[top->next_child++];
      ARRAY_PUSH(&stack, (level){child, 0});
    } else {
      if (visitor->leave) visitor->leave(visitor->context, node);
      stack.count--;
    }
  }
  ARRAY_FREE(&stack);
}

enum { CHARSET_NAME_BYTES = 40 };

static void copy_charset(char name[CHARSET_NAME_BYTES], const char *label) {
  label += strspn(label, " \"'");
  size_t length = 0;
  while (isalnum((uint8_t)label[length]) || (label[length] && strchr("-_:.", label[length])))
    length++;
  if (*name || length >= CHARSET_NAME_BYTES) return;
  memcpy(name, label, length);
  name[length] = '\0';
}

static void copy_content_charset(char name[CHARSET_NAME_BYTES], const char *content_type) {
  const char *found = content_type ? strcasestr(content_type, "charset=") : NULL;
  if (found) copy_charset(name, found + strlen("charset="));
}

static void find_meta_charset(void *name, const GumboNode *node) {
  const char *label = attribute_of(node, GUMBO_TAG_META, "charset");
  if (label) copy_charset(name, label);
  if (attribute_of(node, GUMBO_TAG_META, "http-equiv")) {
    copy_content_charset(name, attribute_of(node, GUMBO_TAG_META, "content"));
  }
}

// What browsers take some labels to mean, where iconv takes less.
static const char *browser_encoding(const char *label) {
  static const char *const supersets[][2] = {
      {"", "windows-1252"},        {"iso-8859-1", "windows-1252"},
      {"latin1", "windows-1252"},  {"us-ascii", "windows-1252"},
      {"gb2312", "gb18030"},       {"gbk", "gb18030"},
      {"shift_jis", "cp932"},      {"euc-kr", "cp949"},
      {"ks_c_5601-1987", "cp949"},
  };
  for (size_t i = 0; i < COUNT_OF(supersets); i++) {
    if (strcasecmp(label, supersets[i][0]) == 0) return supersets[i][1];
  }
  return label;
}

// Returns the page in UTF-8: itself, or a copy in `converted`.
static bytes decode_page(bytes page, const char *content_type, buffer *converted) {
  char label[CHARSET_NAME_BYTES] = "";
  const char *marked = take_byte_order_mark(&page);
  if (marked) copy_charset(label, marked);
  // Pages are often mislabelled, and other text is seldom valid UTF-8. ISO-2022 is, but has
  // escapes.
  bool is_utf8 = utf8_valid_prefix(page) == page.size;
  if (!page.size || (is_utf8 && !starts_with_word(bytes_of_string(label), "UTF-16") &&
                     !memchr(page.data, '\033', page.size))) {
    return page;
  }
  copy_content_charset(label, content_type);
  if (!*label) {
    parser parse = {0};
    const GumboNode *root =
        parse_html(&parse, bytes_of(page.data, MIN_OF(page.size, CHARSET_SEARCH_BYTES)));
    if (root) walk_tree(root, &(tree_visitor){.enter = find_meta_charset, .context = label});
    arena_free(&parse.pool);
  }
  if (is_utf8 && !marked && !starts_with_word(bytes_of_string(label), "ISO-2022")) return page;
  if (!convert_to_utf8(converted, page, browser_encoding(label))) return page;
  return buffer_bytes(converted);
}

typedef struct open_link {
  size_t index;      // In the page's links.
  size_t text_start; // In the collector's text.
} open_link;

typedef struct collector {
  arena *pool;
  page_links *links;
  ARRAY(open_link) open; // Links can nest, as in a table. Text goes to the innermost.
  buffer text;
} collector;

static void add_text(collector *state, const char *text) {
  if (!state->open.count) return;
  size_t start = state->open.items[state->open.count - 1].text_start;
  for (buffer *out = &state->text; *text && out->size - start < MAX_LINK_TEXT_BYTES; text++) {
    if (!isspace((uint8_t)*text)) {
      buffer_append_byte(out, (uint8_t)*text);
    } else if (out->size > start && out->data[out->size - 1] != ' ') {
      buffer_append_byte(out, ' ');
    }
  }
}

static const char *link_target(const GumboNode *node) {
  const char *href = attribute_of(node, GUMBO_TAG_A, "href");
  return href ? href : attribute_of(node, GUMBO_TAG_AREA, "href");
}

static bool parts_words(const GumboNode *node) {
  static const GumboTag tags[] = {GUMBO_TAG_BR, GUMBO_TAG_P,  GUMBO_TAG_DIV, GUMBO_TAG_LI,
                                  GUMBO_TAG_TD, GUMBO_TAG_TH, GUMBO_TAG_H1,  GUMBO_TAG_H2,
                                  GUMBO_TAG_H3, GUMBO_TAG_H4, GUMBO_TAG_H5,  GUMBO_TAG_H6};
  for (size_t i = 0; i < COUNT_OF(tags); i++) {
    if (is_element(node, tags[i])) return true;
  }
  return false;
}

static void enter_node(void *context, const GumboNode *node) {
  collector *state = context;
  page_links *links = state->links;
  if (node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE) {
    add_text(state, node->v.text.text);
  }
  const char *base = attribute_of(node, GUMBO_TAG_BASE, "href"), *href = link_target(node);
  if (base && !links->base) links->base = arena_copy_string(state->pool, base);
  if (href) {
    ARRAY_PUSH(&state->open, (open_link){links->found.count, state->text.size});
    ARRAY_PUSH(&links->found, (page_link){.href = arena_copy_string(state->pool, href)});
  }
  const char *alt = attribute_of(node, href ? GUMBO_TAG_AREA : GUMBO_TAG_IMG, "alt");
  if (alt || parts_words(node)) add_text(state, " ");
  if (alt) add_text(state, alt);
  if (alt) add_text(state, " ");
}

static void leave_node(void *context, const GumboNode *node) {
  collector *state = context;
  if (!state->open.count) return;
  if (parts_words(node)) add_text(state, " ");
  if (!link_target(node)) return;
  open_link link = state->open.items[--state->open.count];
  if (state->text.size == link.text_start) return;
  bytes text = bytes_of(state->text.data + link.text_start, state->text.size - link.text_start);
  text.size = utf8_valid_prefix(text); // The limit may have cut a character.
  state->links->found.items[link.index].text = arena_copy(state->pool, trim_spaces(text));
  state->text.size = link.text_start;
}

status *find_links(arena *pool, bytes page, const char *content_type, page_links *links) {
  *links = (page_links){0};
  buffer converted = {0};
  bytes text = decode_page(page, content_type, &converted);
  text.size = MIN_OF(text.size, MAX_PARSED_PAGE_BYTES);
  parser parse = {0};
  const GumboNode *root = parse_html(&parse, text);
  collector state = {.pool = pool, .links = links};
  if (root) walk_tree(root, &(tree_visitor){enter_node, leave_node, &state});
  ARRAY_FREE(&state.open);
  buffer_free(&state.text);
  arena_free(&parse.pool);
  buffer_free(&converted);
  return root ? NULL : BAD_INPUT("its markup is too deeply nested or too tangled to parse");
}
