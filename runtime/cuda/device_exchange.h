/* pdrt_exchange, for portions whose `data` is on the device. Their `ids` are the host's.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEVICE_EXCHANGE_H
#define PDRT_DEVICE_EXCHANGE_H

#include "runtime/train/exchange.h"

/* Alone, it neither copies nor waits. */
pdrt_status pdrt_cuda_exchange(pdrt_context *context, int chunk, pdrt_blend blend, double weight,
                               int count, pdrt_portion *portions);

#endif
