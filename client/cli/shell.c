// `stele shell`: commands from a prompt, through libedit, or from a script.
#include "client/cli/commands/commands.h"
#include "client/cli/completion.h"
#include "client/cli/transfer/import_clock.h"
#include "common/base/thread.h"

#include <editline/readline.h>
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000 };

// Neither libedit's completion hooks nor a signal handler take a context.
static struct {
  session *session;
  completions offered;
  sem_t interrupts;
  atomic_bool is_leaving;
  atomic_bool interrupt_pending; // Cleared between commands, since the watcher may wake late.
  mutex cancel_lock;             // Guards the session's `cancel` against the watcher.
} shell;

static void post_interrupt(int signal_number) {
  (void)signal_number;
  shell.interrupt_pending = true;
  sem_post(&shell.interrupts);
}

// Cancels for the signal handler, which may take no lock.
static void watch_interrupts(void *argument) {
  session *current = argument;
  while (sem_wait(&shell.interrupts) != 0 || !shell.is_leaving) {
    mutex_lock(&shell.cancel_lock);
    if (current->cancel && shell.interrupt_pending) {
      current->interrupted = true;
      stele_cancel_trigger(current->cancel);
    }
    mutex_unlock(&shell.cancel_lock);
  }
}

// Takes `next`, which may be NULL.
static void replace_cancel(session *current, stele_cancel *next) {
  mutex_lock(&shell.cancel_lock);
  stele_cancel_free(current->cancel);
  current->cancel = next;
  current->interrupted = false;
  shell.interrupt_pending = false;
  mutex_unlock(&shell.cancel_lock);
}

// False if the line asks to leave.
static bool run_line(session *current, const char *text, int *exit_status) {
  typed_line line = split_line(text);
  const char *first = line.words.count ? line.words.items[0] : "";
  bool stays = strcmp(first, "exit") != 0 && strcmp(first, "quit") != 0;
  if (line.has_open_quote) {
    *exit_status = report_failure(BAD_INPUT("a quote is never closed"));
  } else if (stays && line.words.count) {
    replace_cancel(current, stele_cancel_new());
    *exit_status = session_run(current, (const char *const *)line.words.items, line.words.count);
    replace_cancel(current, NULL);
  }
  string_list_free(&line.words);
  return stays;
}

static char *next_completion(const char *word, int index) {
  (void)word;
  const string_list *words = &shell.offered.words;
  return (size_t)index < words->count ? string_copy(words->items[index]) : NULL;
}

static char **complete_word(const char *word, int start, int end) {
  (void)start, (void)end;
  char *text = string_format("%.*s", rl_point, rl_line_buffer);
  typed_line line = split_line(text);
  shell.offered = complete_line(shell.session, &line);
  const string_list *words = &shell.offered.words;
  bool is_unfinished = words->count && ends_with_word(bytes_of_string(words->items[0]), ":");
  rl_completion_append_character = is_unfinished ? '\0' : ' ';
  rl_attempted_completion_over = !shell.offered.wants_files;
  char **matches = rl_completion_matches(word, next_completion);
  string_list_free(&shell.offered.words);
  string_list_free(&line.words);
  free(text);
  return matches;
}

// NULL if there is nowhere to keep it.
static char *find_history(void) {
  char *directory;
  status *failure = make_state_directory("shell", &directory);
  char *path = failure ? NULL : string_format("%shistory", directory);
  status_free(failure);
  free(directory);
  return path;
}

static void converse(session *current) {
  rl_readline_name = "stele";
  rl_basic_word_break_characters = rl_completer_word_break_characters = (char *)" \t";
  rl_attempted_completion_function = complete_word;
  char *history = find_history();
  using_history();
  stifle_history(HISTORY_LINES);
  if (history) read_history(history);
  tell("Stele %s. 'help' lists the commands, Tab completes, and Ctrl-D leaves.", stele_version());
  for (bool stays = true; stays;) {
    errno = 0;
    char *text = readline("stele> ");
    if (!text) {
      stays = errno == EINTR;
      tell("%s", "");
      continue;
    }
    if (*text && *text != ' ') {
      add_history(text);
      if (history) write_history(history);
    }
    stays = run_line(current, text, &(int){0});
    free(text);
  }
  free(history);
}

static void run_at_terminal(session *current) {
  sem_init(&shell.interrupts, 0, 0);
  pthread_t watcher = thread_start("interrupts", watch_interrupts, current);
  struct sigaction before;
  sigaction(SIGINT, &(struct sigaction){.sa_handler = post_interrupt}, &before);
  converse(current);
  sigaction(SIGINT, &before, NULL);
  shell.is_leaving = true;
  sem_post(&shell.interrupts);
  thread_join(watcher);
}

static int run_script(session *current) {
  char *text = NULL;
  size_t capacity = 0;
  int exit_status = EXIT_SUCCESS;
  while (exit_status == EXIT_SUCCESS && getline(&text, &capacity, stdin) >= 0) {
    if (!run_line(current, text, &exit_status)) break;
  }
  free(text);
  return exit_status;
}

status *run_shell(invocation *request) {
  session *current = shell.session = request->session;
  if (current->defaults) return BAD_INPUT("this is the shell already");
  TRY(session_connect(current, request));
  current->defaults = request;
  if (isatty(STDIN_FILENO)) {
    run_at_terminal(current);
  } else {
    request->exit_status = run_script(current);
  }
  current->defaults = NULL;
  return NULL;
}
