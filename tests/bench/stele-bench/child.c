#include "tests/bench/stele-bench/child.h"

#include "common/base/clock.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static status *await_ready(child *started) {
  char log[4096];
  for (;; sleep_us(MILLISECOND_US)) {
    bool exited = waitpid(started->pid, NULL, WNOHANG) != 0;
    ssize_t size = pread(fileno(started->log), log, sizeof log - 1, 0);
    log[size > 0 ? size : 0] = '\0';
    const char *mark = strstr(log, READY_MARK);
    if (exited) {
      started->pid = 0;
      return status_new(STATUS_UNAVAILABLE, "the server did not start: %s", log);
    }
    if (mark && strchr(mark, '\n')) {
      const char *address = mark + strlen(READY_MARK);
      started->address = string_format("%.*s", (int)strcspn(address, "\n"), address);
      return NULL;
    }
  }
}

status *child_start(const char *const *arguments, child *out) {
  *out = (child){0};
  char *own_path = realpath("/proc/self/exe", NULL);
  if (!own_path) return status_from_errno(errno, "cannot find this program");
  char *path = string_format("%s/%s", dirname(own_path), arguments[0]);
  free(own_path);

  out->log = tmpfile();
  int pid = out->log ? fork() : -1;
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(fileno(out->log), STDERR_FILENO);
    execv(path, (char *const *)arguments);
    perror(path);
    _exit(EXIT_FAILURE);
  }
  out->pid = MAX_OF(pid, 0);
  status *failure = pid < 0 ? status_from_errno(errno, "cannot start %s", path) : await_ready(out);
  free(path);
  if (failure) child_stop(out);
  return failure;
}

void child_stop(child *started) {
  if (started->pid) {
    kill(started->pid, SIGKILL);
    waitpid(started->pid, NULL, 0);
  }
  if (started->log) fclose(started->log);
  free(started->address);
  *started = (child){0};
}
