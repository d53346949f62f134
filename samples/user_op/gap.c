/* A user op: the mean of each channel of an image. Give it to pdcc as --op gap=gap.c. */
/* clang-format off */
#pragma pdcc input X: f32[n, c, h, w]
#pragma pdcc output Out: f32[n, c, 1, 1]
/* clang-format on */

static pdrt_status op_run(pdrt_context *context, const op_shape *shape, const float *x,
                          float *out) {
    const int64_t area = shape->h * shape->w;
    if (area == 0) {
        return pdrt_fail(context, PDRT_BAD_INPUT, "an empty image has no mean", 0);
    }
    for (int64_t plane = 0; plane < shape->n * shape->c; plane++) {
        double sum = 0;
        for (int64_t i = 0; i < area; i++) {
            sum += x[plane * area + i];
        }
        out[plane] = (float)(sum / (double)area);
    }
    return PDRT_OK;
}
