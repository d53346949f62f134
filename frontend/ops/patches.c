/* Images to and from the patches that a sliding window sees. Patches are saved as
 * [batch, channels * taps, places], and worked on as [batch, channels, taps..., places...]. */
#include "frontend/maths.h"
#include "frontend/window.h"

typedef struct Patches {
    Shape shape;
    Index pixel; /* what each element of the patches stands for */
    const Expr *is_inside;
} Patches;

static Patches patches_of(Import *import, Shape images) {
    Shape image = shape_part(images, 2, 4);
    Shape kernel = attribute_per_axis(import, "kernel_sizes", 2, 1);
    PaddedWindow padded = window_read(import, image, kernel);
    /* These ops list their paddings as top, left, bottom, right. */
    Shape paddings = attribute_per_axis(import, "paddings", 4, 0);
    padded.window.padding[1] = paddings.dims[1];
    padded.padding_after[0] = paddings.dims[2];
    window_slide(&padded, image, false);
    Shape shape =
        shape_join(shape_part(images, 0, 2), shape_join(kernel, window_output(&padded.window)));
    Index i = index_of(shape);
    const Expr *row = window_source(&padded.window, 0, i.at[4], i.at[2]);
    const Expr *column = window_source(&padded.window, 1, i.at[5], i.at[3]);
    return (Patches){shape,
                     {{i.at[0], i.at[1], row, column}},
                     expr_and(expr_within(row, image.dims[0]), expr_within(column, image.dims[1]))};
}

static void import_unfold(Import *import) {
    Value *x = input_of_rank(import, "X", 4);
    Patches patches = patches_of(import, x->shape);
    Value *result = ir_generate(patches.shape, expr_load_if(patches.is_inside, x, patches.pixel));
    output(import, "Y", merge_axes(merge_axes(result, 4, 6), 1, 4));
}

/* Where patches overlap, they are summed. */
static void import_fold(Import *import) {
    Value *x = input_of_rank(import, "X", 3);
    const Dim *taps = shape_count(x->module, attribute_per_axis(import, "kernel_sizes", 2, 1));
    Shape images = shape_join(SHAPE(x->shape.dims[0], dim_floor_divide(x->shape.dims[1], taps)),
                              attribute_per_axis(import, "output_sizes", 2, 1));
    Patches patches = patches_of(import, images);
    const Expr *term = expr_load(ir_reshape(x, patches.shape), index_of(patches.shape));
    Nest add = {
        .extents = patches.shape, .rank = 4, .index = patches.pixel, .guard = patches.is_inside};
    add.value = expr_add(expr_self(x->module, x->element, add.rank, add.index), term);
    Nest nests[] = {nest_map(images, expr_like(term, 0)), add};
    output(import, "Y", ir_loop(x->element, images, nests, COUNT_OF(nests)));
}

IMPORTERS(patches) = {
    {"unfold", import_unfold, .lod_from = NULL},
    {"fold", import_fold, .lod_from = NULL},
    {0},
};
