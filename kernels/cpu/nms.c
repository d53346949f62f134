/* Non-maximum suppression, a class at a time.
 *
 * An image keeps only its best results, and a box never affects a better one. So once there are
 * enough results, the worst of them is a bar that later classes must clear. A row is forgotten when
 * its best score falls below the bar, so most are read just once. A box meets its rivals sixteen at
 * a time.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/nms.h"

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/overlap.h"
#include "kernels/cpu/ranking.h"
#include "kernels/simd/vector.h"

PDRT_ISA_BEGIN

enum { BLOCK = 16, LISTS = 3 };

/* Boxes that later ones must face. Spare lanes repeat the first. */
typedef struct rivals {
    float left[BLOCK];
    float top[BLOCK];
    float right[BLOCK];
    float bottom[BLOCK];
    float area[BLOCK];
    float worst_overlap[BLOCK]; /* of each with a better box */
} rivals;

/* A row that may still give a result. */
typedef struct hopeful {
    int32_t row;
    float best_score;
} hopeful;

typedef struct nms_job {
    const pdrt_nms_shape *shape;
    const float *boxes;
    const float *scores;
    const int64_t *offsets;
    int64_t *labels;
    int64_t *rows;
    float *kept_scores;
    int64_t *counts;
    char *workspace;
    int64_t list_length;
    int64_t worker_bytes;
} nms_job;

/* One class of one image, and a worker's memory. */
typedef struct contest {
    const pdrt_nms_shape *shape;
    const float *boxes;
    int64_t box_stride;
    pdrt_ranked *entrants; /* the position of each is its row */
    pdrt_ranked *spare;
    rivals *blocks;
    hopeful *hopefuls;
    int64_t hopeful_count;
} contest;

/* Keys rise as scores fall. */
static uint64_t key_of(float score) {
    const uint32_t bits = pdrt_bits_of_float(score == 0 ? 0.0f : score);
    return bits >> 31 ? bits : bits ^ 0x7FFFFFFFu;
}

static float score_of(pdrt_ranked item) {
    const uint32_t key = (uint32_t)item.key;
    return pdrt_float_of_bits(key >> 31 ? key : key ^ 0x7FFFFFFFu);
}

/* It passes over NaNs. */
static float best_score_of(const float *scores, int64_t count) {
    pdrt_vector best = pdrt_vector_splat(-INFINITY);
    int64_t done = 0;
    for (; done + PDRT_LANES <= count; done += PDRT_LANES) {
        best = pdrt_vector_raise(best, pdrt_vector_load(scores + done));
    }
    float result = done > 0 ? pdrt_vector_largest(best) : -INFINITY;
    for (; done < count; done++) {
        result = scores[done] > result ? scores[done] : result;
    }
    return result;
}

static void find_hopefuls(contest *work, const float *scores, int64_t rows) {
    const int64_t classes = work->shape->classes;
    const float threshold = (float)work->shape->score_threshold;
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row++) {
        const float best = best_score_of(scores + row * classes, classes);
        work->hopefuls[count] = (hopeful){(int32_t)row, best};
        count += best > threshold;
    }
    work->hopeful_count = count;
}

static void drop_hopeless(contest *work, float bar) {
    int64_t count = 0;
    for (int64_t index = 0; index < work->hopeful_count; index++) {
        const hopeful next = work->hopefuls[index];
        work->hopefuls[count] = next;
        count += next.best_score > bar;
    }
    work->hopeful_count = count;
}

/* Makes the best scores of a column that are above the bar the entrants, in order. */
static int64_t choose_entrants(const contest *work, const float *column, float bar) {
    const int64_t most = work->shape->candidates;
    const int64_t classes = work->shape->classes;
    pdrt_ranked *entrants = work->entrants;
    int64_t count = 0;
    for (int64_t index = 0; index < work->hopeful_count; index++) {
        const int64_t row = work->hopefuls[index].row;
        const float score = column[row * classes];
        if (score > bar) {
            entrants[count++] = (pdrt_ranked){key_of(score), row};
        }
        if (count == 2 * most) {
            pdrt_sort_ranked(entrants, work->spare, count);
            count = most;
            bar = score_of(entrants[most - 1]);
        }
    }
    pdrt_sort_ranked(entrants, work->spare, count);
    return pdrt_least(count, most);
}

static const float *corners_of(const contest *work, int64_t entrant) {
    return work->boxes + work->entrants[entrant].position * work->box_stride;
}

static void add_rival(rivals *blocks, int64_t index, pdrt_box box, float worst_overlap) {
    rivals *block = blocks + index / BLOCK;
    const int64_t first = index % BLOCK;
    for (int64_t lane = first; lane < (first == 0 ? BLOCK : first + 1); lane++) {
        block->left[lane] = box.left;
        block->top[lane] = box.top;
        block->right[lane] = box.right;
        block->bottom[lane] = box.bottom;
        block->area[lane] = box.area;
        block->worst_overlap[lane] = worst_overlap;
    }
}

PDRT_INLINE float overlap_with(const rivals *block, int lane, pdrt_box box, float margin) {
    const pdrt_box rival = {block->left[lane], block->top[lane], block->right[lane],
                            block->bottom[lane], block->area[lane]};
    return pdrt_box_overlap(box, rival, margin);
}

/* Whether a box stays beside the `kept` so far. If so, it becomes a rival. */
static int admit_box(const contest *work, const float *corners, int64_t kept, float threshold) {
    const float margin = (float)work->shape->margin;
    const pdrt_box box = pdrt_box_at(corners, margin);
    for (int64_t block = 0; block * BLOCK < kept; block++) {
        int beaten = 0;
        PDRT_INDEPENDENT
        for (int lane = 0; lane < BLOCK; lane++) {
            beaten |= !(overlap_with(work->blocks + block, lane, box, margin) <= threshold);
        }
        if (beaten) {
            return 0;
        }
    }
    add_rival(work->blocks, kept, box, 0);
    return 1;
}

static int admit_polygon(const contest *work, const float *corners, int64_t kept, float threshold) {
    for (int64_t rival = 0; rival < kept; rival++) {
        if (pdrt_overlap_of(corners, corners_of(work, rival), work->shape->coordinates, 0) >
            threshold) {
            return 0;
        }
    }
    return 1;
}

/* This and `decay` leave the survivors at the front of the entrants, in order, and count them. */
static int64_t suppress(const contest *work, int64_t count) {
    const pdrt_nms_shape *shape = work->shape;
    float threshold = (float)shape->overlap_threshold;
    int64_t kept = 0;
    for (int64_t entrant = 0; entrant < count && kept < shape->kept; entrant++) {
        const float *corners = corners_of(work, entrant);
        if (shape->coordinates == PDRT_BOX_COORDINATES
                ? admit_box(work, corners, kept, threshold)
                : admit_polygon(work, corners, kept, threshold)) {
            work->entrants[kept++] = work->entrants[entrant];
            threshold *= shape->eta < 1 && threshold > 0.5f ? (float)shape->eta : 1.0f;
        }
    }
    return kept;
}

/* The factor that the better entrants put on the score of one, which becomes a rival. The
 * Gaussian's exponential is taken once, of the least exponent. */
PDRT_INLINE float decay_factor(const contest *work, int64_t entrant, int is_gaussian) {
    const float margin = (float)work->shape->margin;
    const float sigma = (float)work->shape->sigma;
    const pdrt_box box = pdrt_box_at(corners_of(work, entrant), margin);
    float worst[BLOCK] = {0};
    float least[BLOCK];
    for (int lane = 0; lane < BLOCK; lane++) {
        least[lane] = is_gaussian ? 0.0f : 1.0f;
    }
    for (int64_t block = 0; block * BLOCK < entrant; block++) {
        PDRT_INDEPENDENT
        for (int lane = 0; lane < BLOCK; lane++) {
            const float overlap = overlap_with(work->blocks + block, lane, box, margin);
            const float excuse = work->blocks[block].worst_overlap[lane];
            const float term = is_gaussian ? (excuse * excuse - overlap * overlap) * sigma
                                           : (1 - overlap) / (1 - excuse);
            worst[lane] = pdrt_choose_float(worst[lane] < overlap, overlap, worst[lane]);
            least[lane] = pdrt_choose_float(term < least[lane], term, least[lane]);
        }
    }
    for (int lane = 1; lane < BLOCK; lane++) {
        worst[0] = worst[0] < worst[lane] ? worst[lane] : worst[0];
        least[0] = least[lane] < least[0] ? least[lane] : least[0];
    }
    add_rival(work->blocks, entrant, box, worst[0]);
    return is_gaussian ? pdrt_exp(least[0]) : least[0];
}

static int64_t decay(const contest *work, int64_t count) {
    int64_t kept = 0;
    for (int64_t entrant = 0; entrant < count; entrant++) {
        const pdrt_ranked item = work->entrants[entrant];
        const float factor = work->shape->method == PDRT_NMS_GAUSSIAN
                                 ? decay_factor(work, entrant, 1)
                                 : decay_factor(work, entrant, 0);
        const float score = factor * score_of(item);
        if (score > (float)work->shape->decayed_threshold) {
            work->entrants[kept++] = (pdrt_ranked){key_of(score), item.position};
        }
    }
    pdrt_sort_ranked(work->entrants, work->spare, kept);
    return kept;
}

/* The position of a result has its label in the high half, and its row in the low one. */
static void write_results(const nms_job *job, const contest *work, int64_t image,
                          const pdrt_ranked *best, int64_t count) {
    const int64_t order = job->shape->order;
    for (int64_t rank = 0; rank < count; rank++) {
        const uint64_t position = (uint64_t)best[rank].position;
        const uint64_t key = order == PDRT_NMS_BY_CLASS_AND_ROW ? position : position >> 32;
        work->entrants[rank] = (pdrt_ranked){key, rank};
    }
    if (order != PDRT_NMS_BY_SCORE) {
        pdrt_sort_ranked(work->entrants, work->spare, count);
    }
    for (int64_t place = 0; place < count; place++) {
        const pdrt_ranked result = best[work->entrants[place].position];
        const int64_t slot = image * job->shape->kept + place;
        job->labels[slot] = result.position >> 32;
        job->rows[slot] = job->offsets[image] + (result.position & 0xFFFFFFFF);
        job->kept_scores[slot] = score_of(result);
    }
    job->counts[image] = count;
}

static void judge_image(const nms_job *job, int64_t image, pdrt_ranked *lists) {
    const pdrt_nms_shape *shape = job->shape;
    const int64_t first = job->offsets[image];
    const int64_t rows = job->offsets[image + 1] - first;
    const int apart = shape->boxes_per_class != 0;
    contest work = {.shape = shape,
                    .box_stride = shape->coordinates * (apart ? shape->classes : 1),
                    .entrants = lists,
                    .spare = lists + job->list_length,
                    .blocks = (rivals *)(void *)(lists + LISTS * job->list_length)};
    work.hopefuls = (hopeful *)(void *)(work.blocks + pdrt_blocks(shape->candidates, BLOCK));
    const float *scores = job->scores + first * shape->classes;
    find_hopefuls(&work, scores, rows);
    pdrt_ranked *best = work.spare + job->list_length;
    int64_t found = 0;
    float bar = (float)shape->score_threshold;
    for (int64_t label = 0; label < shape->classes && work.hopeful_count > 0; label++) {
        if (label == shape->background) {
            continue;
        }
        work.boxes = job->boxes + first * work.box_stride + apart * label * shape->coordinates;
        int64_t count = choose_entrants(&work, scores + label, bar);
        count = shape->method == PDRT_NMS_GREEDY ? suppress(&work, count) : decay(&work, count);
        if (count == 0) {
            continue;
        }
        for (int64_t rank = 0; rank < count; rank++) {
            work.entrants[rank].position += label << 32;
        }
        pdrt_ranked *merged = work.spare;
        const int64_t total = pdrt_least(found + count, shape->kept);
        pdrt_merge_ranked(best, found, work.entrants, count, total, merged);
        work.spare = best;
        best = merged;
        found = total;
        /* Decay raises a negative score, so such a result sets no bar. */
        const float worst = score_of(best[found - 1]);
        if (found == shape->kept && worst > bar && worst >= 0) {
            bar = worst;
            drop_hopeless(&work, bar);
        }
    }
    write_results(job, &work, image, best, found);
}

static void judge_images(const void *arguments, int64_t begin, int64_t end, int worker) {
    const nms_job *job = (const nms_job *)arguments;
    void *memory = job->workspace + worker * job->worker_bytes;
    for (int64_t image = begin; image < end; image++) {
        judge_image(job, image, (pdrt_ranked *)memory);
    }
}

pdrt_status pdrt_nms(pdrt_context *context, const pdrt_nms_shape *shape, const float *boxes,
                     const float *scores, const int64_t *offsets, int64_t *labels, int64_t *rows,
                     float *kept_scores, int64_t *counts) {
    if (shape->images == 0 || shape->candidates == 0 || shape->kept == 0) {
        for (int64_t image = 0; image < shape->images; image++) {
            counts[image] = 0;
        }
        return PDRT_OK;
    }
    const int64_t length = pdrt_most(2 * shape->candidates, shape->kept);
    const int64_t bytes = LISTS * length * (int64_t)sizeof(pdrt_ranked) +
                          pdrt_blocks(shape->candidates, BLOCK) * (int64_t)sizeof(rivals) +
                          shape->longest * (int64_t)sizeof(hopeful);
    void *workspace = NULL;
    PDRT_TRY(pdrt_workspace(context, bytes * pdrt_workers(context), &workspace));
    const nms_job job = {shape, boxes,       scores, offsets,           labels,
                         rows,  kept_scores, counts, (char *)workspace, length,
                         bytes};
    const int64_t count = offsets[shape->images] * shape->classes;
    pdrt_account_floats(context, count, count);
    pdrt_parallel(context, shape->images, count / shape->images + 200 * shape->candidates,
                  judge_images, &job);
    return PDRT_OK;
}

PDRT_ISA_END
