/* The whole of OCR. All threads share the detector's run; then each takes whole lines, one at a
 * time, so a line's text depends neither on its neighbours nor on the number of threads. */
#include "reader.h"

#include "network.h"
#include "regions.h"
#include "sizes.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static const double UPSIDE_DOWN = 0.9; /* how sure the classifier must be */
static const double VERTICAL = 1.5;    /* a line this much taller than wide runs downward */

typedef struct Model {
    const Network *network;
    void *weights;
} Model;

/* One thread's use of a model. It takes memory only once it has run. */
typedef struct Runner {
    const Model *model;
    int threads;
    void *context;
    float *input;
    size_t input_count;
} Runner;

typedef struct Worker {
    Reader *reader;
    Runner classifier, recogniser;
    pthread_t thread;
    bool has_failed;
    Failure failure;
} Worker;

enum { DETECTOR, CLASSIFIER, RECOGNISER, MODELS };

struct Reader {
    const Dictionary *dictionary;
    double least_score;
    Model models[MODELS];
    Runner detector;
    /* The job of the workers. */
    const Image *image;
    Page *page;
    atomic_int next_line;
    int threads;
    Worker workers[];
};

static Size size_of(const Image *image) {
    return (Size){image->width, image->height};
}

/* Runs a model on an image that is resized to `size`, and padded on the right to `width`. */
static bool run(Runner *runner, const Image *image, Size size, int width, int rank, Output *output,
                Failure *failure) {
    const Network *network = runner->model->network;
    if (!runner->context) {
        runner->context = network->create_context(runner->model->weights, runner->threads, failure);
    }
    const size_t count = (size_t)CHANNELS * (size_t)size.height * (size_t)width;
    if (count > runner->input_count) {
        free(runner->input);
        runner->input = allocate(count, sizeof(float), failure);
        runner->input_count = runner->input ? count : 0;
    }
    Image resized;
    if (!runner->context || !runner->input ||
        !image_resize(image, size.width, size.height, &resized, failure)) {
        return false;
    }
    image_normalise(&resized, width, runner->input);
    image_free(&resized);
    return network->run(runner->context, runner->input, width, size.height, rank, output, failure);
}

static void runner_free(Runner *runner) {
    runner->model->network->destroy_context(runner->context);
    free(runner->input);
}

static bool detect(Reader *reader, const Image *image, Page *page, Failure *failure) {
    const Size size = detector_size(size_of(image));
    Output output;
    if (!run(&reader->detector, image, size, size.width, 4, &output, failure)) {
        return false;
    }
    const Map map = {output.values, output.shape[3], output.shape[2]};
    Boxes boxes;
    if (!regions_find(&map, image->width, image->height, &boxes, failure)) {
        return false;
    }
    page->lines = allocate((size_t)boxes.count, sizeof(Line), failure);
    for (; page->lines && page->count < boxes.count; page->count++) {
        page->lines[page->count].box = boxes.items[page->count];
    }
    free(boxes.items);
    return page->lines != NULL;
}

static bool set_upright(Worker *worker, Image *crop, Failure *failure) {
    if (crop->height >= VERTICAL * crop->width && !image_reorient(crop, TURN_LEFT, failure)) {
        return false;
    }
    const int width = classifier_network.width();
    const int height = classifier_network.height();
    const Size size = {scaled_width(size_of(crop), height, width), height};
    Output output;
    if (!run(&worker->classifier, crop, size, width, 2, &output, failure)) {
        return false;
    }
    if (output.shape[1] != 2) {
        return FAIL(failure, "the classifier has %d classes, expected 2: upright and upside down",
                    output.shape[1]);
    }
    return output.values[1] <= UPSIDE_DOWN || image_reorient(crop, TURN_OVER, failure);
}

static bool recognise(Worker *worker, const Image *crop, Line *line, Failure *failure) {
    const int height = recogniser_network.height();
    const int width = recogniser_width(size_of(crop), height, recogniser_network.width());
    const Size size = {scaled_width(size_of(crop), height, width), height};
    Output output;
    if (!run(&worker->recogniser, crop, size, width, 3, &output, failure)) {
        return false;
    }
    line->text = dictionary_decode(worker->reader->dictionary, output.values, output.shape[1],
                                   output.shape[2], &line->score, failure);
    return line->text != NULL;
}

static void *work(void *argument) {
    Worker *worker = argument;
    Reader *reader = worker->reader;
    Failure *failure = &worker->failure;
    worker->has_failed = false;
    for (int index; !worker->has_failed && (index = reader->next_line++) < reader->page->count;) {
        Line *line = &reader->page->lines[index];
        Image crop;
        worker->has_failed = !image_crop(reader->image, &line->box, &crop, failure) ||
                             !set_upright(worker, &crop, failure) ||
                             !recognise(worker, &crop, line, failure);
        image_free(&crop);
    }
    return NULL;
}

static bool read_lines(Reader *reader, const Image *image, Page *page, Failure *failure) {
    reader->image = image;
    reader->page = page;
    reader->next_line = 0;
    Worker *workers = reader->workers;
    int started = 1; /* the share of a thread that cannot start falls to the others */
    while (started < reader->threads && started < page->count &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0) {
        started++;
    }
    work(&workers[0]);
    bool is_read = true;
    for (int i = 0; i < started; i++) {
        if (i > 0) {
            pthread_join(workers[i].thread, NULL);
        }
        if (workers[i].has_failed) {
            *failure = workers[i].failure;
            is_read = false;
        }
    }
    return is_read;
}

static bool bring_to(Size size, Image *image, Failure *failure) {
    if (size.width == image->width && size.height == image->height) {
        return true;
    }
    Image resized;
    if (!image_resize(image, size.width, size.height, &resized, failure)) {
        return false;
    }
    image_free(image);
    *image = resized;
    return true;
}

/* Drops the doubtful lines, and moves the rest from the working image back to the given one. */
static void finish_page(Page *page, double least_score, Size working, int letterbox) {
    int kept = 0;
    for (int i = 0; i < page->count; i++) {
        Line line = page->lines[i];
        if (!(line.score >= least_score)) {
            free(line.text);
            continue;
        }
        for (Point *corner = line.box.corners; corner < line.box.corners + 4; corner++) {
            const double y = fmin(fmax(corner->y - letterbox, 0), working.height);
            *corner =
                (Point){corner->x * page->width / working.width, y * page->height / working.height};
        }
        page->lines[kept++] = line;
    }
    page->count = kept;
}

bool reader_read(Reader *reader, Image *image, Page *page, Failure *failure) {
    *page = (Page){.width = image->width, .height = image->height};
    const Size working = working_size(size_of(image));
    const int letterbox = letterbox_rows(working);
    if (!bring_to(working, image, failure) ||
        (letterbox > 0 && !image_letterbox(image, letterbox, failure)) ||
        !detect(reader, image, page, failure) || !read_lines(reader, image, page, failure)) {
        return false;
    }
    finish_page(page, reader->least_score, working, letterbox);
    return true;
}

void page_free(Page *page) {
    for (int i = 0; i < page->count; i++) {
        free(page->lines[i].text);
    }
    free(page->lines);
    *page = (Page){0};
}

Reader *reader_create(const Dictionary *dictionary, int threads, double least_score,
                      Failure *failure) {
    Reader *reader = allocate(1, sizeof *reader + (size_t)threads * sizeof(Worker), failure);
    if (!reader) {
        return NULL;
    }
    Model *models = reader->models;
    models[DETECTOR].network = &detector_network;
    models[CLASSIFIER].network = &classifier_network;
    models[RECOGNISER].network = &recogniser_network;
    reader->dictionary = dictionary;
    reader->least_score = least_score;
    reader->detector = (Runner){.model = &models[DETECTOR], .threads = threads};
    reader->threads = threads;
    for (int i = 0; i < threads; i++) {
        reader->workers[i] = (Worker){.reader = reader,
                                      .classifier = {.model = &models[CLASSIFIER], .threads = 1},
                                      .recogniser = {.model = &models[RECOGNISER], .threads = 1}};
    }
    for (int i = 0; i < MODELS; i++) {
        models[i].weights = models[i].network->open(failure);
        if (!models[i].weights) {
            reader_destroy(reader);
            return NULL;
        }
    }
    return reader;
}

void reader_destroy(Reader *reader) {
    if (!reader) {
        return;
    }
    runner_free(&reader->detector);
    for (int i = 0; i < reader->threads; i++) {
        runner_free(&reader->workers[i].classifier);
        runner_free(&reader->workers[i].recogniser);
    }
    for (int i = 0; i < MODELS; i++) {
        reader->models[i].network->close(reader->models[i].weights);
    }
    free(reader);
}
