/* Ops that move an image's elements between its channels, positions and frames. */
#include "frontend/extents.h"
#include "frontend/maths.h"

/* The extents of an image, whichever its layout. */
typedef struct Image {
    Value *value;
    bool is_channels_last;
    const Dim *batch;
    const Dim *channels;
    const Dim *height;
    const Dim *width;
} Image;

static Image input_image(Import *import) {
    Value *x = input_of_rank(import, "X", 4);
    const Dim *const *dims = x->shape.dims;
    return channels_are_last(import) ? (Image){x, true, dims[0], dims[3], dims[1], dims[2]}
                                     : (Image){x, false, dims[0], dims[1], dims[2], dims[3]};
}

/* Joins the batch with the axes that make up the channels and the positions, in the image's order.
 */
static Shape image_shape(const Image *image, Shape channels, Shape positions) {
    return shape_join(SHAPE(image->batch), image->is_channels_last
                                               ? shape_join(positions, channels)
                                               : shape_join(channels, positions));
}

static const Dim *attribute_factor(Import *import, const char *name) {
    return dim_constant(import->module, attribute_count(import, name, 1));
}

static const Dim *divide_exactly(const Dim *extent, const Dim *divisor) {
    const Dim *quotient = dim_floor_divide(extent, divisor);
    ir_require_equal(extent, dim_multiply(quotient, divisor),
                     "an extent and the multiple of the op's factor below it");
    return quotient;
}

static Value *rearrange(Value *x, Shape split, const int *permutation, Shape joined) {
    return ir_reshape(ir_transpose(ir_reshape(x, split), permutation), joined);
}

static void import_pixel_shuffle(Import *import) {
    Image image = input_image(import);
    const Dim *factor = attribute_factor(import, "upscale_factor");
    const Dim *channels = divide_exactly(image.channels, dim_multiply(factor, factor));
    Shape split =
        image_shape(&image, SHAPE(channels, factor, factor), SHAPE(image.height, image.width));
    Shape joined =
        image_shape(&image, SHAPE(channels),
                    SHAPE(dim_multiply(image.height, factor), dim_multiply(image.width, factor)));
    output(import, "Out", rearrange(image.value, split, (int[]){0, 1, 4, 2, 5, 3}, joined));
}

static void import_pixel_unshuffle(Import *import) {
    Image image = input_image(import);
    const Dim *factor = attribute_factor(import, "downscale_factor");
    const Dim *height = divide_exactly(image.height, factor);
    const Dim *width = divide_exactly(image.width, factor);
    Shape split = image_shape(&image, SHAPE(image.channels), SHAPE(height, factor, width, factor));
    Shape joined =
        image_shape(&image, SHAPE(dim_multiply(image.channels, dim_multiply(factor, factor))),
                    SHAPE(height, width));
    output(import, "Out", rearrange(image.value, split, (int[]){0, 1, 3, 5, 2, 4}, joined));
}

/* Darknet's `reorg`: it moves channels into positions, then reads the result in the other shape. */
static void import_space_to_depth(Import *import) {
    Image image = input_image(import);
    const Dim *block = attribute_factor(import, "blocksize");
    const Dim *area = dim_multiply(block, block);
    Shape split = SHAPE(image.batch, block, block, divide_exactly(image.channels, area),
                        image.height, image.width);
    Shape joined = SHAPE(image.batch, dim_multiply(image.channels, area),
                         divide_exactly(image.height, block), divide_exactly(image.width, block));
    output(import, "Out", rearrange(image.value, split, (int[]){0, 3, 4, 1, 5, 2}, joined));
}

static void import_channel_shuffle(Import *import) {
    Image image = input_image(import);
    const Dim *groups =
        attribute_factor(import, has_attribute(import, "groups") ? "groups" : "group");
    Shape split = image_shape(&image, SHAPE(groups, divide_exactly(image.channels, groups)),
                              SHAPE(image.height, image.width));
    int axis = image.is_channels_last ? 3 : 1;
    Value *shuffled = ir_move_axis(ir_reshape(image.value, split), axis, axis + 1);
    output(import, "Out", ir_reshape(shuffled, image.value->shape));
}

/* One share of the channels comes from the frame before, and another from the frame after. */
static void import_temporal_shift(Import *import) {
    Image image = input_image(import);
    const Dim *frames = attribute_factor(import, "seg_num");
    float ratio = (float)attribute_real(import, "shift_ratio", 0.25);
    if (!(ratio >= 0 && ratio <= 0.5F)) {
        import_fail(import, "shift_ratio must be from 0 to 0.5, but it is %g", ratio);
    }
    const Expr *share = expr_times(expr_cast(expr_dim(image.channels), ELEMENT_F32), ratio);
    Shape shape = shape_insert(image.value->shape, 1, frames);
    shape.dims[0] = divide_exactly(image.batch, frames);
    Index i = index_of(shape);
    const Expr *channel = i.at[image.is_channels_last ? 4 : 2];
    const Expr *is_earlier = expr_less(channel, expr_cast(share, ELEMENT_I64));
    const Expr *is_shifted = expr_less(channel, expr_cast(expr_times(share, 2), ELEMENT_I64));
    const Expr *frame = expr_select(is_earlier, expr_plus(i.at[1], -1),
                                    expr_select(is_shifted, expr_plus(i.at[1], 1), i.at[1]));
    const Expr *element = expr_load_if(expr_within(frame, frames), ir_reshape(image.value, shape),
                                       index_with(i, 1, frame));
    output(import, "Out", ir_reshape(ir_generate(shape, element), image.value->shape));
}

IMPORTERS(shuffles) = {
    {"channel_shuffle", .import = import_channel_shuffle},
    {"pixel_shuffle", .import = import_pixel_shuffle},
    {"pixel_unshuffle", .import = import_pixel_unshuffle},
    {"shuffle_channel", .import = import_channel_shuffle},
    {"space_to_depth", .import = import_space_to_depth},
    {"temporal_shift", import_temporal_shift, .lod_from = "X"},
    {0},
};
