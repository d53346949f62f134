/* Several ranks each run a step on a shard of the batch. This finds which values then differ among
 * them, and combines those into what one process would get from the whole batch. */
#ifndef FRONTEND_SHARDS_H
#define FRONTEND_SHARDS_H

#include "frontend/state.h"

/* The module has its inputs. It may go on growing. */
Shards *shards_create(Module *module);

/* Whether a value still has a part for each example, as far as its shape tells. */
bool shards_have_rows(const Shards *shards, const Value *value);

/* Exchanges the gradients of `loss`, which may be NULL, and returns the combined loss. */
Value *shards_combine_gradients(Shards *shards, Value *loss, Portions gradients);

/* Replaces those of the values that differ among ranks and have fixed shapes, with few exchanges.
 */
void shards_combine(Shards *shards, Values values);

/* For importers. These change nothing outside training, nor inside a loop or a branch, which ranks
 * may take differently. */

/* One value for all ranks, of something such as a learning rate that each is fed. */
Value *same_on_all_ranks(const Import *import, Value *value);
/* The integer counts of a metric. */
Value *sum_over_ranks(const Import *import, Value *counts);

#endif
