/* pdrt_watch, for reals on the device.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEVICE_WATCH_H
#define PDRT_DEVICE_WATCH_H

#include "runtime/core/api.h"

/* Outside the replay of a step that was not finite, it does nothing. */
pdrt_status pdrt_cuda_watch(pdrt_context *context, const void *reals, int64_t count,
                            pdrt_element element);

#endif
