/* The threads that the pool needs of an operating system. A port implements this, and the
 * pdrt_host functions of the core, in one file.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SYSTEM_H
#define PDRT_SYSTEM_H

#include "runtime/core/api.h"

/* A thread can sleep on an event until another signals it. A signal that comes first is kept. */
typedef struct pdrt_event pdrt_event;

pdrt_status pdrt_event_create(const pdrt_allocator *allocator, pdrt_event **event,
                              pdrt_error *error);
void pdrt_event_wait(pdrt_event *event);
void pdrt_event_signal(pdrt_event *event);
/* NULL is ignored. */
void pdrt_event_destroy(const pdrt_allocator *allocator, pdrt_event *event);

typedef struct pdrt_thread pdrt_thread;

pdrt_status pdrt_thread_start(const pdrt_allocator *allocator, void *(*function)(void *argument),
                              void *argument, pdrt_thread **thread, pdrt_error *error);
/* Waits for the thread to end, and frees it. NULL is ignored. */
void pdrt_thread_join(const pdrt_allocator *allocator, pdrt_thread *thread);
/* Offers this core to any thread that is waiting for it. */
void pdrt_thread_yield(void);

#endif
