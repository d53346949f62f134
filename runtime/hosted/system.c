/* Every system call of the runtime, for POSIX: memory, the clock, mapped files and threads.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE 1 /* NOLINT(bugprone-reserved-identifier): POSIX 2008 and madvise */
#endif
#ifndef _BSD_SOURCE
#define _BSD_SOURCE 1 /* NOLINT(bugprone-reserved-identifier): the same before glibc 2.19 */
#endif

#include "runtime/hosted/system.h"

#include "runtime/core/block.h"
#include "runtime/core/host.h"
#include "runtime/core/message.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    STACK_BYTES = 4 << 20 /* some C libraries default to as little as 128 KiB */
};

static pdrt_status fail(pdrt_error *error, const char *action, const char *name, int number) {
    pdrt_error_set(error, PDRT_SYSTEM_ERROR, action, NULL);
    pdrt_error_add_name(error, name);
    pdrt_error_add(error, ": ", NULL);
    pdrt_error_add(error, strerror(number), NULL);
    return PDRT_SYSTEM_ERROR;
}

/* Huge pages spare a model's sweeps through memory most of their TLB misses and page faults. */
static void advise_huge_pages(void *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
    if (bytes >= HUGE_PAGE_BYTES) {
        (void)madvise(memory, bytes - bytes % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
#else
    (void)memory;
    (void)bytes;
#endif
}

/* A system that overcommits would grant such a request, and kill the process when it is used. */
static bool exceeds_physical_memory(size_t bytes) {
#ifdef _SC_PHYS_PAGES
    const long pages = sysconf(_SC_PHYS_PAGES);
    const long page_bytes = sysconf(_SC_PAGESIZE);
    return pages > 0 && page_bytes > 0 && bytes / (size_t)page_bytes > (size_t)pages;
#else
    (void)bytes;
    return false;
#endif
}

static void *allocate(void *state, size_t bytes) {
    (void)state;
    if (bytes < HUGE_PAGE_BYTES) {
        return malloc(bytes);
    }
    void *memory = NULL;
    if (exceeds_physical_memory(bytes) || posix_memalign(&memory, HUGE_PAGE_BYTES, bytes) != 0) {
        return NULL;
    }
    advise_huge_pages(memory, bytes);
    return memory;
}

static void release(void *state, void *memory) {
    (void)state;
    free(memory);
}

pdrt_allocator pdrt_host_allocator(void) {
    return (pdrt_allocator){allocate, release, NULL};
}

int64_t pdrt_host_nanoseconds(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Returns 0 or an error number. */
static int map_descriptor(int descriptor, pdrt_mapping *mapping) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) {
        return errno;
    }
    if (!S_ISREG(facts.st_mode)) {
        return S_ISDIR(facts.st_mode) ? EISDIR : ESPIPE;
    }
    if ((off_t)(size_t)facts.st_size != facts.st_size) {
        return EFBIG;
    }
    *mapping = (pdrt_mapping){NULL, (size_t)facts.st_size};
    if (mapping->bytes > 0) {
        void *data = mmap(NULL, mapping->bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (data == MAP_FAILED) {
            return errno;
        }
        advise_huge_pages(data, mapping->bytes);
        mapping->data = data;
    }
    return 0;
}

pdrt_status pdrt_host_map(const char *path, pdrt_mapping *mapping, pdrt_error *error) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return fail(error, "cannot open ", path, errno);
    }
    const int number = map_descriptor(descriptor, mapping);
    close(descriptor);
    return number == 0 ? PDRT_OK : fail(error, "cannot map ", path, number);
}

void pdrt_host_unmap(pdrt_mapping mapping) {
    if (mapping.data) {
        munmap(mapping.data, mapping.bytes);
    }
}

struct pdrt_event {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool signalled;
    pdrt_block self;
};

pdrt_status pdrt_event_create(const pdrt_allocator *allocator, pdrt_event **event,
                              pdrt_error *error) {
    pdrt_block self = {0};
    pdrt_event *created = pdrt_block_create(&self, allocator, 1, sizeof *created);
    if (!created) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a thread's event", NULL);
    }
    created->self = self;
    int number = pthread_mutex_init(&created->mutex, NULL);
    if (number == 0) {
        number = pthread_cond_init(&created->changed, NULL);
        if (number == 0) {
            *event = created;
            return PDRT_OK;
        }
        pthread_mutex_destroy(&created->mutex);
    }
    pdrt_block_release(self, allocator);
    return fail(error, "cannot create ", "a thread's event", number);
}

void pdrt_event_wait(pdrt_event *event) {
    pthread_mutex_lock(&event->mutex);
    while (!event->signalled) {
        pthread_cond_wait(&event->changed, &event->mutex);
    }
    event->signalled = false;
    pthread_mutex_unlock(&event->mutex);
}

void pdrt_event_signal(pdrt_event *event) {
    pthread_mutex_lock(&event->mutex);
    event->signalled = true;
    pthread_mutex_unlock(&event->mutex);
    pthread_cond_signal(&event->changed);
}

void pdrt_event_destroy(const pdrt_allocator *allocator, pdrt_event *event) {
    if (event) {
        pthread_cond_destroy(&event->changed);
        pthread_mutex_destroy(&event->mutex);
        pdrt_block_release(event->self, allocator);
    }
}

struct pdrt_thread {
    pthread_t handle;
    pdrt_block self;
};

/* The application's signals stay with its own threads: the new one takes only its own faults. */
static int start_without_signals(pthread_t *handle, void *(*function)(void *), void *argument) {
    pthread_attr_t attributes;
    int number = pthread_attr_init(&attributes);
    if (number != 0) {
        return number;
    }
    (void)pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    for (size_t index = 0; index < sizeof own / sizeof *own; index++) {
        sigdelset(&blocked, own[index]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    number = pthread_create(handle, &attributes, function, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return number;
}

pdrt_status pdrt_thread_start(const pdrt_allocator *allocator, void *(*function)(void *argument),
                              void *argument, pdrt_thread **thread, pdrt_error *error) {
    pdrt_block self = {0};
    pdrt_thread *created = pdrt_block_create(&self, allocator, 1, sizeof *created);
    if (!created) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a thread", NULL);
    }
    created->self = self;
    const int number = start_without_signals(&created->handle, function, argument);
    if (number != 0) {
        pdrt_block_release(self, allocator);
        return fail(error, "cannot start ", "a thread", number);
    }
    *thread = created;
    return PDRT_OK;
}

void pdrt_thread_join(const pdrt_allocator *allocator, pdrt_thread *thread) {
    if (thread) {
        pthread_join(thread->handle, NULL);
        pdrt_block_release(thread->self, allocator);
    }
}

void pdrt_thread_yield(void) {
    sched_yield();
}
