/* The arena and the failure path of a compilation. */
#include "support/context.h"

#include <assert.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SEPARATE_ALLOCATIONS 1
#endif
#endif
#if defined(SEPARATE_ALLOCATIONS) || defined(__SANITIZE_ADDRESS__)
/* A chunk per allocation lets AddressSanitizer see every overrun. */
enum { CHUNK_BYTES = 0 };
#else
enum { CHUNK_BYTES = 256 * 1024 };
#endif

enum { ALIGNMENT = 16, MESSAGE_BYTES = 16384 };

typedef struct Chunk {
    struct Chunk *previous;
    _Alignas(ALIGNMENT) unsigned char bytes[];
} Chunk;

typedef struct Deferred {
    struct Deferred *previous;
    void (*release)(void *);
    void *resource;
} Deferred;

struct Context {
    Chunk *chunks;
    unsigned char *free_bytes;
    size_t free_size;
    Deferred *deferred;
    jmp_buf *handler;
    const char *place;
    Context *lender;    /* of a scratch arena; otherwise NULL */
    Context *idle;      /* the first of the lender's arenas that are not lent, or the next */
    Chunk *small_chunk; /* the one that `free_bytes` lies in */
    char message[MESSAGE_BYTES];
};

Context *context_create(void) {
    return calloc(1, sizeof(Context));
}

/* Frees every chunk but `kept`, which may be NULL. */
static void free_chunks(Context *context, Chunk *kept) {
    while (context->chunks) {
        Chunk *chunk = context->chunks;
        context->chunks = chunk->previous;
        if (chunk != kept) {
            free(chunk);
        }
    }
    if (kept) {
        kept->previous = NULL;
        context->chunks = kept;
    }
}

void context_destroy(Context *context) {
    if (!context) {
        return;
    }
    for (Deferred *deferred = context->deferred; deferred; deferred = deferred->previous) {
        deferred->release(deferred->resource);
    }
    free_chunks(context, NULL);
    free(context);
}

static unsigned char *add_chunk(Context *context, size_t bytes) {
    Chunk *chunk = calloc(1, sizeof(Chunk) + bytes);
    if (!chunk) {
        context_fail(context, "out of memory while allocating %zu bytes", bytes);
    }
    chunk->previous = context->chunks;
    context->chunks = chunk;
    return chunk->bytes;
}

void *context_allocate(Context *context, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) {
        context_fail(context, "out of memory while allocating %zu items of %zu bytes", count, size);
    }
    if (CHUNK_BYTES == 0 || bytes > CHUNK_BYTES / 8) {
        return add_chunk(context, bytes);
    }
    bytes = (bytes / ALIGNMENT + (bytes % ALIGNMENT != 0 || bytes == 0)) * ALIGNMENT;
    if (bytes > context->free_size) {
        context->free_bytes = add_chunk(context, CHUNK_BYTES);
        context->free_size = CHUNK_BYTES;
        context->small_chunk = context->chunks;
    }
    void *memory = context->free_bytes;
    context->free_bytes += bytes;
    context->free_size -= bytes;
    return memory;
}

void *context_copy(Context *context, const void *items, size_t count, size_t size) {
    void *copy = context_allocate(context, count, size);
    if (count > 0) {
        memcpy(copy, items, count * size);
    }
    return copy;
}

static void free_scratch(void *scratch) {
    free_chunks(scratch, NULL);
}

Context *context_borrow(Context *context) {
    Context *lender = context->lender ? context->lender : context;
    Context *scratch = lender->idle;
    if (scratch) {
        lender->idle = scratch->idle;
        return scratch;
    }
    scratch = NEW(lender, Context);
    scratch->lender = lender;
    context_defer(lender, free_scratch, scratch);
    return scratch;
}

/* One chunk stays, so that a brief loan costs no more than clearing what it used. */
void context_give_back(Context *scratch) {
    assert(scratch->lender && !scratch->deferred);
    free_chunks(scratch, scratch->small_chunk);
    if (scratch->small_chunk) {
        scratch->free_bytes =
            memset(scratch->small_chunk->bytes, 0, (size_t)CHUNK_BYTES - scratch->free_size);
        scratch->free_size = CHUNK_BYTES;
    }
    scratch->idle = scratch->lender->idle;
    scratch->lender->idle = scratch;
}

void context_defer(Context *context, void (*release)(void *), void *resource) {
    Deferred *deferred = NEW(context, Deferred);
    *deferred = (Deferred){context->deferred, release, resource};
    context->deferred = deferred;
}

bool context_try(Context *context, void (*body)(void *), void *argument) {
    jmp_buf handler;
    jmp_buf *const outer = context->handler;
    const char *const place = context->place;
    if (setjmp(handler)) {
        context->handler = outer;
        context->place = place;
        return false;
    }
    context->handler = &handler;
    body(argument);
    context->handler = outer;
    return true;
}

const char *context_message(const Context *context) {
    return context->message;
}

void context_fail(Context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    context_fail_list(context, format, arguments);
}

void context_fail_list(Context *context, const char *format, va_list arguments) {
    context = context->lender ? context->lender : context;
    /* Formatted aside, since an argument may be the previous message. */
    char message[MESSAGE_BYTES];
    int used = context->place ? snprintf(message, sizeof message, "%.2000s: ", context->place) : 0;
    vsnprintf(message + used, sizeof message - (size_t)used, format, arguments);
    memcpy(context->message, message, strlen(message) + 1);
    context_fail_again(context);
}

void context_fail_again(Context *context) {
    assert(context->handler && "a failure outside context_try");
    longjmp(*context->handler, 1);
}

typedef struct Nested {
    Context *context;
    void (*body)(Context *, void *);
    void *argument;
} Nested;

static void run_nested(void *argument) {
    const Nested *nested = argument;
    nested->body(nested->context, nested->argument);
}

void context_within(Context *context, void (*body)(Context *, void *), void *argument) {
    Nested nested = {context_create(), body, argument};
    if (!nested.context) {
        context_fail(context, "out of memory");
    }
    const bool is_done = context_try(nested.context, run_nested, &nested);
    if (!is_done) {
        memcpy(context->message, nested.context->message, sizeof context->message);
    }
    context_destroy(nested.context);
    if (!is_done) {
        context_fail_again(context);
    }
}

const char *context_set_place(Context *context, const char *place) {
    const char *previous = context->place;
    context->place = place;
    return previous;
}
