/* The figures that PaddleRec's metric classes compute in Python from their counters. */
#include "runner/summary.h"

#include <math.h>

#include "runner/tensor_text.h"

typedef struct Counters {
    Context *context;
    const char *name;
    const pdrt_tensor *tensors;
} Counters;

static double first_of(const Counters *counters, int index) {
    const pdrt_tensor *tensor = &counters->tensors[index];
    return tensor_count(tensor) > 0 ? tensor_real(tensor, 0) : 0;
}

static double ratio(double part, double whole, double if_none) {
    return whole != 0 ? part / whole : if_none;
}

static void describe_variable(Text *text, const Counters *counters) {
    text_printf(text, "%s=", counters->name);
    text_append_numpy(text, &counters->tensors[0]);
}

static int64_t count_buckets(const pdrt_tensor *clicks, const pdrt_tensor *misses) {
    return tensor_count(clicks) == tensor_count(misses) ? tensor_count(clicks) : 0;
}

static double area_under_curve(const pdrt_tensor *clicks, const pdrt_tensor *misses) {
    double area = 0;
    double clicks_above = 0;
    double all_misses = 0;
    for (int64_t bucket = count_buckets(clicks, misses) - 1; bucket >= 0; bucket--) {
        area += tensor_real(misses, bucket) * (clicks_above + tensor_real(clicks, bucket) / 2);
        clicks_above += tensor_real(clicks, bucket);
        all_misses += tensor_real(misses, bucket);
    }
    return ratio(area, clicks_above * all_misses, 0.5);
}

/* The mean relative error of the predicted rate, over runs of buckets that are narrow, and have
 * enough rows to judge by. */
static double bucket_error(const pdrt_tensor *clicks, const pdrt_tensor *misses) {
    const double widest_run = 0.01;
    const double most_doubt = 0.05;
    const int64_t buckets = count_buckets(clicks, misses);
    struct {
        double start, rows, predicted, clicks;
    } run = {.start = -1};
    double errors = 0;
    double judged = 0;
    for (int64_t bucket = 0; bucket < buckets; bucket++) {
        const double rate = (double)bucket / (double)buckets;
        const double rows = tensor_real(clicks, bucket) + tensor_real(misses, bucket);
        if (rate - run.start > widest_run) {
            run.start = rate;
            run.rows = run.predicted = run.clicks = 0;
        }
        run.rows += rows;
        run.predicted += rate * rows;
        run.clicks += tensor_real(clicks, bucket);
        if (run.predicted > 0 && sqrt(1 / run.predicted - 1 / run.rows) < most_doubt) {
            errors += fabs(run.clicks / run.predicted - 1) * run.rows;
            judged += run.rows;
            run.start = -1;
        }
    }
    return ratio(errors, judged, 0);
}

static void describe_auc(Text *text, const Counters *counters) {
    enum { CLICKS, MISSES, ROWS, POSITIVES, Q, PREDICTED, ERROR, SQUARED_ERROR };
    const pdrt_tensor *tensors = counters->tensors;
    const double rows = first_of(counters, ROWS);
    text_printf(text, "AUC=%.6f BUCKET_ERROR=%.6f MAE=%.6f RMSE=%.6f ",
                rows > 0 ? area_under_curve(&tensors[CLICKS], &tensors[MISSES]) : 0,
                bucket_error(&tensors[CLICKS], &tensors[MISSES]),
                ratio(first_of(counters, ERROR), rows, 0),
                sqrt(ratio(first_of(counters, SQUARED_ERROR), rows, 0)));
    text_printf(text, "Actural_CTR=%.6f Predicted_CTR=%.6f COPC=%.6f ",
                ratio(first_of(counters, POSITIVES), rows, 0),
                ratio(first_of(counters, PREDICTED), rows, 0),
                ratio(first_of(counters, POSITIVES), first_of(counters, PREDICTED), 0));
    text_printf(text, "MEAN Q_VALUE=%.6f Ins number=%s", ratio(first_of(counters, Q), rows, 0),
                string_from_real(counters->context, rows, true));
}

static void describe_recall(Text *text, const Counters *counters) {
    Context *context = counters->context;
    const double rows = first_of(counters, 0);
    const double recalled = first_of(counters, 1);
    text_printf(text, "InsCnt=%s RecallCnt=%s %s=%s", string_from_real(context, rows, true),
                string_from_real(context, recalled, true), counters->name,
                string_from_real(context, ratio(recalled, rows, 0), false));
}

static void describe_pairs(Text *text, const Counters *counters) {
    Context *context = counters->context;
    const double right = first_of(counters, 0);
    const double wrong = first_of(counters, 1);
    text_printf(text, "RightCnt=%s WrongCnt=%s PN=%s", string_from_real(context, right, true),
                string_from_real(context, wrong, true),
                string_from_real(context, (right + 1) / (wrong + 1), false));
}

static void describe_precision(Text *text, const Counters *counters) {
    enum { HITS, FALSE_ALARMS, REJECTIONS, MISSES, COLUMNS };
    const pdrt_tensor *table = &counters->tensors[0];
    const int64_t classes = tensor_count(table) / COLUMNS;
    double totals[COLUMNS] = {0};
    double precision = 0;
    double recall = 0;
    for (int64_t class = 0; class < classes; class ++) {
        double row[COLUMNS];
        for (int column = 0; column < COLUMNS; column++) {
            row[column] = tensor_real(table, class * COLUMNS + column);
            totals[column] += row[column];
        }
        precision += ratio(row[HITS], row[HITS] + row[FALSE_ALARMS], 1) / (double)classes;
        recall += ratio(row[HITS], row[HITS] + row[MISSES], 1) / (double)classes;
    }
    const double averages[2][2] = {{precision, recall},
                                   {ratio(totals[HITS], totals[HITS] + totals[FALSE_ALARMS], 1),
                                    ratio(totals[HITS], totals[HITS] + totals[MISSES], 1)}};
    float figures[2][3];
    for (int i = 0; i < 2; i++) {
        const double *pair = averages[i];
        figures[i][0] = (float)pair[0];
        figures[i][1] = (float)pair[1];
        figures[i][2] = (float)ratio(2 * pair[0] * pair[1], pair[0] + pair[1], 0);
    }
    text_append(text, "total metrics: [TP, FP, TN, FN]=");
    text_append_numpy(text, table);
    text_append(text, "; precision_recall_f1=");
    text_append_numpy(
        text, &(pdrt_tensor){.data = figures, .element = PDRT_FLOAT32, .rank = 1, .shape = {6}});
}

static const struct {
    const char *kind;
    int variables;
    void (*describe)(Text *, const Counters *);
} kinds[] = {
    {"Variable", 1, describe_variable},
    {"AUC", 8, describe_auc},
    {"RecallK", 2, describe_recall},
    {"PosNegRatio", 2, describe_pairs},
    {"PrecisionRecall", 1, describe_precision},
};

const char *summaries_text(Context *context, const Engine *engine, Summaries summaries) {
    Text text = {.context = context};
    EACH(i, summaries) {
        const Summary *summary = &summaries.items[i];
        pdrt_tensor *tensors = NEW_ARRAY(context, pdrt_tensor, summary->variables.count);
        EACH(k, summary->variables) {
            tensors[k] = engine_result(context, engine, summary->variables.items[k]);
        }
        for (size_t k = 0; k < COUNT_OF(kinds); k++) {
            if (string_equals(kinds[k].kind, summary->kind) &&
                kinds[k].variables == summary->variables.count) {
                text_append(&text, text.length == 0 ? ", global metrics: " : ", ");
                kinds[k].describe(&text, &(Counters){context, summary->name, tensors});
            }
        }
    }
    return text_string(&text);
}
