#include "client/core/cancel.h"

struct cancel_token {
  reference_count references;
  atomic_bool triggered;
  mutex lock; // Guards `watches`.
  LIST_HEAD(, cancel_watch) watches;
};

cancel_token *cancel_token_new(void) {
  return cancel_token_hold(NEW(cancel_token));
}

void cancel_token_trigger(cancel_token *token) {
  mutex_lock(&token->lock);
  token->triggered = true;
  cancel_watch *watch;
  LIST_FOREACH (watch, &token->watches, in_token) event_set(watch->wake);
  mutex_unlock(&token->lock);
}

cancel_token *cancel_token_hold(cancel_token *token) {
  if (token) reference_add(&token->references);
  return token;
}

void cancel_token_release(cancel_token *token) {
  if (token && reference_drop(&token->references)) free(token);
}

bool cancel_token_is_triggered(const cancel_token *token) {
  return token && token->triggered;
}

void cancel_watch_begin(cancel_watch *watch, cancel_token *token, event *wake) {
  watch->token = cancel_token_hold(token);
  if (!token) return;
  watch->wake = wake;
  mutex_lock(&token->lock);
  LIST_INSERT_HEAD(&token->watches, watch, in_token);
  mutex_unlock(&token->lock);
}

void cancel_watch_end(cancel_watch *watch) {
  cancel_token *token = watch->token;
  if (!token) return;
  mutex_lock(&token->lock);
  LIST_REMOVE(watch, in_token);
  mutex_unlock(&token->lock);
  watch->token = NULL;
  cancel_token_release(token);
}
