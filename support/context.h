/* A context owns the memory of one compilation and carries its failure.
 *
 * Everything is allocated from the context's arena and freed with it, so ownership needs no
 * thought. Bad input is reported with context_fail, which unwinds to the nearest context_try;
 * as nothing but the context owns resources, unwinding leaks none. */
#ifndef SUPPORT_CONTEXT_H
#define SUPPORT_CONTEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct Context Context;

/* Returns NULL when memory is exhausted. */
Context *context_create(void);
void context_destroy(Context *context);

/* Zeroed memory for `count` items, aligned for any type. Never NULL: it fails instead. */
void *context_allocate(Context *context, size_t count, size_t size);
/* A copy of `count` items. `items` may be NULL when there are none. */
void *context_copy(Context *context, const void *items, size_t count, size_t size);

#define NEW(context, Type) ((Type *)context_allocate(context, 1, sizeof(Type)))
#define NEW_ARRAY(context, Type, count)                                                            \
    ((Type *)context_allocate(context, (size_t)(count), sizeof(Type)))
#define COPY_ARRAY(context, Type, items, count)                                                    \
    ((Type *)context_copy(context, items, (size_t)(count), sizeof(Type)))

/* Lends an arena for what one step needs only while it runs, such as the set of nodes that a walk
 * has seen. Its failures are those of `context`. context_give_back frees all that was allocated
 * from it; one that a failure leaves lent is freed with `context`. */
Context *context_borrow(Context *context);
void context_give_back(Context *scratch);

/* Calls `release(resource)` when the context is destroyed, latest first. */
void context_defer(Context *context, void (*release)(void *), void *resource);

/* Runs `body(argument)`. Returns false if it failed; context_message then says why. */
bool context_try(Context *context, void (*body)(void *), void *argument);
const char *context_message(const Context *context);

/* Abandons the innermost context_try. The message starts with the current place, if any. */
_Noreturn void context_fail(Context *context, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void context_fail_list(Context *context, const char *format, va_list arguments);
/* Fails again with the message that context_try last caught. */
_Noreturn void context_fail_again(Context *context);

/* Runs `body(inner, argument)` in a context of its own, which is then destroyed, so that its memory
 * comes back. A failure passes on to `context`. */
void context_within(Context *context, void (*body)(Context *, void *), void *argument);

/* Names what is being worked on, such as a file or an op, and returns the previous place. */
const char *context_set_place(Context *context, const char *place);

#endif
