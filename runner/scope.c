/* Carries a failure from an inner context to the outer one. */
#include "runner/scope.h"

#include <stdio.h>

typedef struct Scope {
    Context *context;
    void (*body)(Context *, void *);
    void *argument;
} Scope;

static void enter(void *argument) {
    const Scope *scope = argument;
    scope->body(scope->context, scope->argument);
}

void scope_run(Context *outer, void (*body)(Context *inner, void *argument), void *argument) {
    Scope scope = {context_create(), body, argument};
    if (!scope.context) {
        context_fail(outer, "out of memory");
    }
    char message[8192];
    const bool is_done = context_try(scope.context, enter, &scope);
    if (!is_done) {
        snprintf(message, sizeof message, "%s", context_message(scope.context));
    }
    context_destroy(scope.context);
    if (!is_done) {
        context_fail(outer, "%s", message);
    }
}
