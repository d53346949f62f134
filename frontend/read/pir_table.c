/* The table of PIR's ops. pir_table.h explains its notation. */
#include "frontend/read/pir_table.h"

#include <assert.h>
#include <string.h>

#include "support/text.h"

typedef struct Row {
    const char *names;
    const char *operands;
    const char *results;
    const char *attributes;
} Row;

typedef struct GradientRow {
    const char *names;
    const char *operands;
    const char *results;
} GradientRow;

#define REDUCE "axis>dim keepdim>keep_dim reduce_all=0"

static const Row rows[] = {
    /* Activations and other functions of one tensor. */
    {"abs acos acosh asin asinh assign atan atanh ceil cos cosh digamma erf erfinv exp expm1 "
     "floor lgamma log log10 log1p log2 logit logsigmoid reciprocal relu relu6 round rsqrt "
     "sigmoid sign silu sin sinh softsign sqrt square swish tan tanh tanh_shrink trunc",
     "X", "Out", ""},
    {"celu elu gelu log_softmax maxout selu soft_relu softmax softplus stanh "
     "thresholded_relu hardshrink>hard_shrink hardsigmoid>hard_sigmoid hardswish>hard_swish "
     "hardtanh>brelu",
     "X", "Out", ""},
    {"bitwise_not logical_not is_empty isfinite>isfinite_v2 isinf>isinf_v2 isnan>isnan_v2", "X",
     "Out", ""},
    {"leaky_relu", "X", "Out", "negative_slope>alpha"},
    {"mish", "X", "Out", "lambda>threshold"},
    {"softshrink", "X", "Out", "threshold>lambda"},
    {"pow", "X", "Out", "y>factor"},
    {"increment", "X", "Out", "value>step"},
    {"cast", "X", "Out", "dtype>out_dtype"},
    {"prelu", "X Alpha", "Out", ""},
    {"rrelu", "X", "Out Noise", ""},
    {"scale", "X @scale", "Out", ""},
    {"clip", "X @min @max", "Out", ""},

    /* Functions of several tensors. */
    {"add>elementwise_add subtract>elementwise_sub multiply>elementwise_mul "
     "divide>elementwise_div maximum>elementwise_max minimum>elementwise_min "
     "remainder>elementwise_mod floor_divide>elementwise_floordiv elementwise_pow "
     "fmax>elementwise_fmax fmin>elementwise_fmin heaviside>elementwise_heaviside equal "
     "not_equal less_than less_equal greater_than greater_equal",
     "X Y", "Out", "axis=-1"},
    {"logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor equal_all bmm "
     "dist dot kron matmul_with_flatten>mul",
     "X Y", "Out", ""},
    {"allclose isclose", "Input Other @rtol @atol", "Out", ""},
    {"atan2", "X1 X2", "Out", ""},
    {"lerp", "X Y Weight", "Out", ""},
    {"where", "Condition X Y", "Out=1", ""},
    {"add_n>sum", "X", "Out", ""},
    {"matmul>matmul_v2", "X Y", "Out", "transpose_x>trans_x transpose_y>trans_y"},
    {"legacy_matmul>matmul", "X Y", "Out", "transpose_x>transpose_X transpose_y>transpose_Y"},
    {"addmm baddbmm", "Input X Y", "Out", "alpha>Alpha beta>Beta"},
    {"mv", "X Vec", "Out", ""},
    {"cross", "X Y", "Out", "axis>dim"},
    {"inverse", "Input", "Output", ""},
    {"einsum", "Operands", "Out InnerCache XShape", ""},
    {"det>determinant slogdet>slogdeterminant", "Input", "Out", ""},
    {"solve triangular_solve", "X Y", "Out", ""},
    {"multi_dot matrix_power renorm", "X", "Out", ""},

    /* Complex numbers. */
    {"angle as_complex as_real conj imag real fft_c2c fft_c2r fft_r2c", "X", "Out", ""},
    {"complex", "X Y", "Out", ""},

    /* What the optimiser fuses. */
    {"fc gemm_epilogue>fc", "Input W Bias", "Out", ""},
    {"fused_conv2d_add_act", "Input Filter Bias ResidualData", "Output Outputs", ""},
    {"fusion_repeated_fc_relu", "X W Bias", "ReluOut Out", ""},
    {"fusion_squared_mat_sub", "X Y", "SquaredX SquaredY SquaredXY Out", ""},
    {"skip_layernorm", "X Y Scale Bias", "Out", ""},
    {"fused_fc_elementwise_layernorm", "X W Y Bias0 Scale Bias1", "Out Mean Variance", ""},
    {"fused_embedding_eltwise_layernorm", "Ids Embs Bias Scale", "Out", ""},
    {"multihead_matmul", "Input W Bias BiasQK", "Out", ""},
    {"fused_softmax_mask", "X Mask", "Out", ""},
    {"flash_attn", "q k v fixed_seed_offset attn_mask", "out softmax softmax_lse seed_offset", ""},
    {"fusion_transpose_flatten_concat fused_softmax_mask_upper_triangle", "X", "Out", ""},

    /* Reductions, scans and searches. */
    {"max>reduce_max min>reduce_min mean>reduce_mean prod>reduce_prod frobenius_norm", "X @dim",
     "Out", REDUCE},
    {"sum>reduce_sum", "X @dim", "Out", REDUCE " dtype>out_dtype out_dtype=$"},
    {"all>reduce_all any>reduce_any amax>reduce_amax amin>reduce_amin", "X", "Out", REDUCE},
    {"mean_all>mean logsumexp p_norm l1_norm squared_l2_norm clip_by_norm cumprod "
     "logcumsumexp",
     "X", "Out", ""},
    {"norm", "X", "Out Norm", ""},
    {"cumsum argmax>arg_max argmin>arg_min", "X @axis", "Out", ""},
    {"argsort kthvalue mode", "X", "Out Indices", ""},
    {"topk>top_k_v2", "X @k", "Out Indices", ""},
    {"unique", "X", "Out Indices Index Counts", ""},
    {"unique_consecutive", "X", "Out Index Counts", ""},
    {"nonzero>where_index", "Condition", "Out", ""},
    {"searchsorted", "SortedSequence Values", "Out", ""},
    {"bincount", "X Weights @minlength", "Out", ""},
    {"histogram", "X Weight", "Out", ""},
    {"median nanmedian", "X", "Out MedianIndex", ""},
    {"segment_pool", "X SegmentIds", "Out SummedIds", ""},
    {"send_u_recv>graph_send_recv", "X Src_index Dst_index @out_size", "Out Dst_count", ""},
    {"send_ue_recv>graph_send_ue_recv", "X Y Src_index Dst_index @out_size", "Out Dst_count", ""},
    {"send_uv>graph_send_uv", "x y src_index dst_index", "out", ""},

    /* New tensors. */
    {"full>fill_constant assign_value", "-", "Out", ""},
    {"randperm seed truncated_gaussian_random", "", "Out", ""},
    {"full_int_array>assign_value", "", "Out", "value>values shape=#values"},
    {"full_with_tensor>fill_constant", "ValueTensor @shape", "Out", ""},
    {"full_like>fill_any_like", "X @value", "Out", "dtype=$"},
    {"fill>fill_any_like", "X @value", "Out", "dtype=$"},
    {"empty_like>fill_any_like", "X", "Out", "dtype=$ value=0"},
    {"full_batch_size_like>fill_constant_batch_size_like uniform_random_batch_size_like", "Input",
     "Out", ""},
    {"empty gaussian>gaussian_random randint", "@shape", "Out", ""},
    {"uniform>uniform_random", "@shape @min @max", "Out", ""},
    {"bernoulli gumbel_softmax uniform_inplace>uniform_random_inplace", "X", "Out", ""},
    {"exponential", "X", "Out", "lam>lambda"},
    {"shuffle_batch", "X Seed", "Out ShuffleIdx SeedOut", ""},
    {"multinomial", "X @num_samples", "Out", ""},
    {"arange>range", "Start End Step", "Out", ""},
    {"range_v2", "Start End Step", "Out", ""},
    {"linspace logspace", "Start Stop Num Base", "Out", ""},
    {"tril_indices triu_indices", "", "out", ""},
    {"eye", "@num_rows @num_columns", "Out", ""},
    {"one_hot>one_hot_v2", "X @depth", "Out", "dtype=$"},
    {"sequence_mask", "X @maxlen", "Y", ""},
    {"shape shape64 numel>size", "Input", "Out", ""},

    /* Data movement. */
    {"assign_out>assign", "X -", "Out=1", ""},
    {"share_data>assign memcpy>assign memcpy_d2h>assign memcpy_h2d>assign shadow_feed>assign", "X",
     "Out", ""},
    {"reshape>reshape2", "X @shape", "Out XShape", ""},
    {"squeeze>squeeze2 unsqueeze>unsqueeze2", "X @axes", "Out XShape", ""},
    {"flatten>flatten_contiguous_range", "X", "Out XShape", ""},
    {"transpose>transpose2 trans_layout>transpose2", "X", "Out", "perm>axis"},
    {"expand>expand_v2", "X @shape", "Out", ""},
    {"expand_as>expand_as_v2", "X Y", "Out", ""},
    {"tile", "X @repeat_times", "Out", ""},
    {"concat reverse", "X @axis", "Out", ""},
    {"split", "X @sections @axis", "Out", "num=0"},
    {"split_with_num>split", "X @axis", "Out", ""},
    {"stack unstack", "X", "Y", ""},
    {"broadcast_tensors meshgrid unbind flip diag>diag_v2 channel_shuffle shuffle_channel "
     "pixel_shuffle pixel_unshuffle temporal_shift",
     "X", "Out", ""},
    {"fill_diagonal frame overlap_add partial_concat partial_sum shard_index", "X", "Out", ""},
    {"fill_diagonal_tensor", "X Y", "Out", ""},
    {"tdm_child", "X TreeInfo", "Child LeafMask", ""},
    {"diag_embed diagonal trace", "Input", "Out", ""},
    {"tril>tril_triu", "X", "Out", "lower=1"},
    {"triu>tril_triu", "X", "Out", "lower=0"},
    {"roll", "X @shifts", "Out", ""},
    {"pad", "X @pad_value", "Out", ""},
    {"pad3d", "X @paddings", "Out", "pad_value>value"},
    {"crop>crop_tensor", "X @shape @offsets", "Out", ""},
    {"fold unfold", "X", "Y", ""},
    {"im2sequence", "X Y", "Out", ""},
    {"slice", "Input @starts @ends", "Out", ""},
    {"strided_slice", "Input @starts @ends @strides", "Out", ""},
    {"set_value", "Input @starts @ends @steps", "Out", "dtype=$"},
    {"set_value_with_tensor>set_value", "Input ValueTensor @starts @ends @steps", "Out", "dtype=$"},
    {"gather", "X Index @axis", "Out", ""},
    {"gather_nd index_sample", "X Index", "Out", ""},
    {"index_select", "X Index", "Out", "axis>dim"},
    {"index_add", "X Index AddValue", "Out", ""},
    {"index_put", "x indices value", "out", ""},
    {"masked_select", "X Mask", "Y", ""},
    {"scatter", "X Ids Updates", "Out", ""},
    {"scatter_nd_add", "X Index Updates", "Out", ""},
    {"take_along_axis", "Input Index", "Result", "axis>Axis"},
    {"put_along_axis", "Input Index Value", "Result",
     "axis>Axis reduce>Reduce include_self>Include_self"},
    {"repeat_interleave repeat_interleave_with_tensor_index>repeat_interleave", "X RepeatsTensor",
     "Out", "repeats>Repeats axis>dim"},
    {"multiplex", "X Ids", "Out", ""},
    {"embedding>lookup_table_v2", "Ids W", "Out", "sparse>is_sparse"},
    {"lookup_table", "W Ids", "Out", ""},
    {"coalesce_tensor", "Input", "Output FusedOutput", ""},

    /* Layers. */
    {"conv2d conv3d depthwise_conv2d conv3d_transpose", "Input Filter", "Output", ""},
    {"conv2d_transpose depthwise_conv2d_transpose", "Input Filter @output_size", "Output", ""},
    {"deformable_conv", "Input Offset Filter Mask", "Output", ""},
    {"pool2d", "X @ksize", "Out", "kernel_size>ksize"},
    {"pool3d", "X", "Out", "kernel_size>ksize"},
    {"lp_pool2d", "X @ksize", "Out", "kernel_size>ksize"},
    {"unpool", "X Indices @output_size", "Out", "padding>paddings"},
    {"unpool3d", "X Indices", "Out", ""},
    {"spectral_norm", "Weight U V", "Out", ""},
    {"max_pool2d_with_index max_pool3d_with_index", "X", "Out Mask", "kernel_size>ksize"},
    {"batch_norm sync_batch_norm", "X Mean Variance Scale Bias",
     "Y MeanOut=1 VarianceOut=2 SavedMean SavedVariance ReserveSpace", "data_format>data_layout"},
    {"layer_norm group_norm", "X Scale Bias", "Y Mean Variance", "data_format>data_layout"},
    {"instance_norm", "X Scale Bias", "Y SavedMean SavedVariance", ""},
    {"affine_channel", "X Scale Bias", "Out", ""},
    {"lrn", "X", "Out MidOut", ""},
    {"dropout", "X Seed @dropout_prob", "Out Mask", "p>dropout_prob mode>dropout_implementation"},
    {"nearest_interp>nearest_interp_v2 linear_interp>linear_interp_v2 "
     "bilinear_interp>bilinear_interp_v2 bicubic_interp>bicubic_interp_v2 "
     "trilinear_interp>trilinear_interp_v2",
     "X OutSize SizeTensor Scale", "Out", "data_format>data_layout"},
    {"grid_sample>grid_sampler", "X Grid", "Output", ""},
    {"affine_grid", "Theta @output_shape", "Output", ""},
    {"bilinear>bilinear_tensor_product", "X Y Weight Bias", "Out", ""},
    {"cvm", "X CVM", "Y", ""},

    /* Sequences. */
    {"rnn", "Input PreState WeightList SequenceLength -", "Out DropoutState=4 State Reserve", ""},
    {"gru", "Input H0 Weight Bias", "BatchGate BatchResetHiddenPrev BatchHidden Hidden", ""},
    {"gru_unit", "Input HiddenPrev Weight Bias", "Gate ResetHiddenPrev Hidden", ""},
    {"lstm", "Input H0 C0 Weight Bias", "Hidden Cell BatchGate BatchCellPreAct", ""},
    {"cudnn_lstm", "Input InitH InitC W WeightList SequenceLength",
     "Out LastH LastC Reserve StateOut", ""},
    {"row_conv", "X Filter", "Out", ""},
    {"match_matrix_tensor", "X Y W", "Out Tmp", ""},
    {"lod_reset sequence_expand", "X Y", "Out", ""},
    {"sequence_softmax add_position_encoding", "X", "Out", ""},
    {"sequence_pool", "X", "Out MaxIndex", ""},
    {"sequence_conv", "X PaddingData Filter", "Out",
     "context_length>contextLength context_start>contextStart context_stride>contextStride "
     "padding_trainable>paddingTrainable"},
    {"crf_decoding", "Emission Transition Label Length", "ViterbiPath", ""},
    {"viterbi_decode", "Input Transition Length", "Scores Path", ""},
    {"ctc_align", "Input InputLength", "Output OutputLength", ""},
    {"gather_tree", "Ids Parents", "Out", ""},
    {"beam_search", "pre_ids pre_scores ids scores", "selected_ids selected_scores parent_idx", ""},
    {"beam_search_decode", "Ids Scores", "SentenceIds SentenceScores", ""},

    /* Detection. */
    {"anchor_generator", "Input", "Anchors Variances", ""},
    {"prior_box", "Input Image", "Boxes Variances", ""},
    {"box_clip", "Input ImInfo", "Output", ""},
    {"box_coder", "PriorBox PriorBoxVar TargetBox", "OutputBox", ""},
    {"yolo_box", "X ImgSize", "Boxes Scores", ""},
    {"yolo_loss>yolov3_loss", "X GTBox GTLabel GTScore", "Loss ObjectnessMask GTMatchMask", ""},
    {"bipartite_match", "DistMat", "ColToRowMatchIndices ColToRowMatchDist", ""},
    {"nms", "Boxes", "KeepBoxesIdxs", "threshold>iou_threshold"},
    {"multiclass_nms3", "BBoxes Scores RoisNum", "Out Index NmsRoisNum", ""},
    {"matrix_nms", "BBoxes Scores", "Out Index RoisNum", ""},
    {"generate_proposals>generate_proposals_v2", "Scores BboxDeltas ImShape Anchors Variances",
     "RpnRois RpnRoiProbs RpnRoisNum", "pre_nms_top_n>pre_nms_topN post_nms_top_n>post_nms_topN"},
    {"distribute_fpn_proposals", "FpnRois RoisNum", "MultiFpnRois MultiLevelRoIsNum RestoreIndex",
     ""},
    {"collect_fpn_proposals", "MultiLevelRois MultiLevelScores MultiLevelRoIsNum",
     "FpnRois RoisNum", "post_nms_topn>post_nms_topN"},
    {"roi_align psroi_pool", "X ROIs RoisNum", "Out", ""},
    {"roi_pool", "X ROIs RoisNum", "Out Argmax", ""},

    /* Quantisation. */
    {"quantize_linear dequantize_linear", "X Scale ZeroPoint InAccum InState",
     "Y OutState=4 OutAccum=3 OutScale=1", ""},
    {"fake_quantize_abs_max fake_quantize_dequantize_abs_max "
     "fake_channel_wise_quantize_abs_max fake_channel_wise_quantize_dequantize_abs_max",
     "X", "Out OutScale", ""},
    {"fake_quantize_moving_average_abs_max fake_quantize_dequantize_moving_average_abs_max",
     "X InScale InAccum InState", "Out OutScale=1 OutState OutAccum", ""},
    {"fake_quantize_range_abs_max", "X InScale Iter", "Out OutScale=1 OutScales", ""},
    {"moving_average_abs_max_scale", "X InAccum InState", "Out OutScale OutState=2 OutAccum=1", ""},
    {"fake_dequantize_max_abs dequantize_abs_max", "X Scale", "Out", ""},
    {"dequantize_log", "X Dict", "Out", ""},
    {"fake_channel_wise_dequantize_max_abs", "X Scales", "Out", ""},

    /* Losses and metrics. */
    {"cross_entropy_with_softmax>softmax_with_cross_entropy", "Logits Label", "Softmax Loss", ""},
    {"sigmoid_cross_entropy_with_logits", "X Label pos_weight", "Out", ""},
    {"bce_loss", "X Label", "Out", ""},
    {"nll_loss", "X Label Weight", "Out Total_weight", ""},
    {"kldiv_loss", "X Target", "Loss", ""},
    {"log_loss", "Predicted Labels", "Loss", ""},
    {"huber_loss", "X Y", "Out Residual", ""},
    {"hinge_loss", "Logits Labels", "Loss", ""},
    {"warpctc", "Logits Label LogitsLength LabelLength", "Loss WarpCTCGrad", ""},
    {"label_smooth", "X PriorDist", "Out", ""},
    {"hsigmoid_loss>hierarchical_sigmoid", "X Label W Bias PathTable PathCode", "Out PreOut W_Out",
     ""},
    {"accuracy", "Out Indices Label", "Accuracy Correct Total", ""},
    {"auc", "Predict Label StatPos StatNeg InsTagWeight", "AUC StatPosOut=2 StatNegOut=3", ""},
    {"edit_distance", "Hyps Refs HypsLength RefsLength", "SequenceNum Out", ""},
    {"chunk_eval", "Inference Label SeqLength",
     "Precision Recall F1-Score NumInferChunks NumLabelChunks NumCorrectChunks", ""},

    /* Optimizers. */
    {"sgd", "Param LearningRate Grad MasterParam", "ParamOut=0 MasterParamOut=3", ""},
    {"momentum", "Param Grad Velocity LearningRate MasterParam",
     "ParamOut=0 VelocityOut=2 MasterParamOut=4", ""},
    {"adagrad", "Param Grad Moment LearningRate MasterParam",
     "ParamOut=0 MomentOut=2 MasterParamOut=4", ""},
    {"rmsprop", "Param MeanSquare Grad Moment LearningRate MeanGrad MasterParam",
     "ParamOut=0 MomentOut=3 MeanSquareOut=1 MeanGradOut=5 MasterParamOut=6", ""},
    {"merged_momentum", "Param Grad Velocity LearningRate MasterParam",
     "ParamOut=0 VelocityOut=2 MasterParamOut=4", ""},
    {"adadelta", "Param Grad AvgSquaredGrad AvgSquaredUpdate LearningRate MasterParam",
     "ParamOut=0 AvgSquaredGradOut=2 AvgSquaredUpdateOut=3 MasterParamOut=5", ""},
    {"adamax", "Param Grad LearningRate Moment InfNorm Beta1Pow MasterParam",
     "ParamOut=0 MomentOut=3 InfNormOut=4 MasterParamOut=6", ""},
    {"lamb", "Param Grad LearningRate Moment1 Moment2 Beta1Pow Beta2Pow MasterParam SkipUpdate",
     "ParamOut=0 Moment1Out=3 Moment2Out=4 Beta1PowOut=5 Beta2PowOut=6 MasterParamOut=7", ""},
    {"nadam",
     "Param Grad LearningRate MomentumDecayPow Beta2Pow MuProduct Moment1 Moment2 MasterParam",
     "ParamOut=0 MomentumDecayPowOut=3 Beta2PowOut=4 MuProductOut=5 Moment1Out=6 Moment2Out=7 "
     "MasterParamOut=8",
     ""},
    {"radam", "Param Grad LearningRate Beta1Pow Beta2Pow Rho Moment1 Moment2 MasterParam",
     "ParamOut=0 Beta1PowOut=3 Beta2PowOut=4 RhoOut=5 Moment1Out=6 Moment2Out=7 MasterParamOut=8",
     ""},
    {"merge_selected_rows get_tensor_from_selected_rows", "X", "Out", ""},
    {"adam adamw",
     "Param Grad LearningRate Moment1 Moment2 Moment2Max Beta1Pow Beta2Pow MasterParam "
     "SkipUpdate @beta1 @beta2 @epsilon",
     "ParamOut=0 Moment1Out=3 Moment2Out=4 Moment2MaxOut=5 Beta1PowOut=6 Beta2PowOut=7 "
     "MasterParamOut=8",
     ""},

    /* Arrays and control. */
    {"create_array", "", "Out", ""},
    {"array_write>write_to_array", "- X I", "Out", ""},
    {"array_read>read_from_array", "X I", "Out", ""},
    {"array_length>lod_array_length", "X", "Out", ""},
    {"array_to_tensor>tensor_array_to_tensor", "X", "Out OutIndex", ""},
    {"assign_array>assign", "X", "Out", ""},
    {"select_input", "Mask X X", "Out", ""},
    {"print", "In", "Out", ""},
    {"assert", "Cond Data", "", ""},

    /* Ops without a legacy counterpart, whose slots have the names of PIR's arguments. */
    {"create_array_like", "input", "out", ""},
    {"array_pop", "input", "array_out==0 out", ""},
    {"slice_array_dense", "input @starts", "out", ""},
    {"slice_array", "input @starts @ends", "out", ""},
    {"masked_fill", "x mask value", "out", ""},
    {"copysign swiglu bitwise_left_shift bitwise_right_shift", "x y", "out", ""},
    {"rint variance", "x", "out", ""},
    {"cummax cummin", "x", "out indices", ""},
    {"max_with_index min_with_index", "x", "values indices", ""},
    {"reduce_as", "x target", "out", ""},
    {"rms_norm", "x bias residual norm_weight norm_bias", "out residual_out inv_var", ""},
    {"linear_v2", "input weight bias", "out", ""},
    {"shape_broadcast", "x y", "out", ""},
};

static const GradientRow gradient_rows[] = {
    {"abs acos acosh asin asinh atan atanh cos cosh digamma erf lgamma log log10 log1p log2 "
     "logit logsigmoid sin sinh softsign square swish tan tanh_shrink celu gelu softplus "
     "stanh thresholded_relu hardshrink hardswish hardtanh leaky_relu mish softshrink pow "
     "cast mean_all l1_norm squared_l2_norm reshape flatten expand_as broadcast_tensors "
     "meshgrid diag repeat_interleave lod_reset",
     "X Out@GRAD", "X@GRAD"},
    {"assign ceil floor round sign trunc transpose unbind flip channel_shuffle "
     "shuffle_channel pixel_shuffle pixel_unshuffle temporal_shift tril triu "
     "fake_quantize_dequantize_abs_max fake_channel_wise_quantize_dequantize_abs_max "
     "fake_quantize_dequantize_moving_average_abs_max label_smooth",
     "Out@GRAD", "X@GRAD"},
    {"erfinv exp expm1 reciprocal relu relu6 rsqrt sigmoid sqrt tanh log_softmax selu "
     "softmax hardsigmoid",
     "Out Out@GRAD", "X@GRAD"},
    {"silu elu maxout soft_relu amax amin logsumexp p_norm cumprod logcumsumexp pool3d "
     "sequence_softmax",
     "X Out Out@GRAD", "X@GRAD"},
    {"prelu", "X Alpha Out@GRAD", "X@GRAD Alpha@GRAD"},
    {"scale", "Out@GRAD @scale", "X@GRAD"},
    {"clip", "X Out@GRAD @min @max", "X@GRAD"},
    {"add subtract multiply maximum minimum remainder elementwise_pow fmax fmin heaviside "
     "bmm dot kron matmul_with_flatten matmul legacy_matmul cross",
     "X Y Out@GRAD", "X@GRAD Y@GRAD"},
    {"divide dist", "X Y Out Out@GRAD", "X@GRAD Y@GRAD"},
    {"atan2", "X1 X2 Out@GRAD", "X1@GRAD X2@GRAD"},
    {"lerp", "X Y Weight Out Out@GRAD", "X@GRAD Y@GRAD"},
    {"where", "Condition X Y Out@GRAD", "X@GRAD Y@GRAD"},
    {"addmm", "Input X Y Out@GRAD", "Input@GRAD X@GRAD Y@GRAD"},
    {"mv", "X Vec Out@GRAD", "X@GRAD Vec@GRAD"},
    {"inverse", "Output Output@GRAD", "Input@GRAD"},
    {"max min prod frobenius_norm", "X Out Out@GRAD @dim", "X@GRAD"},
    {"mean sum", "X Out@GRAD @dim", "X@GRAD"},
    {"norm", "X Norm Out@GRAD", "X@GRAD"},
    {"cumsum concat", "X Out@GRAD @axis", "X@GRAD"},
    {"argsort", "Indices X Out@GRAD", "X@GRAD"},
    {"kthvalue mode", "X Indices Out@GRAD", "X@GRAD"},
    {"topk", "X Indices Out@GRAD @k", "X@GRAD"},
    {"fill", "Out@GRAD @value", "X@GRAD"},
    {"squeeze unsqueeze", "X Out@GRAD @axes", "X@GRAD"},
    {"tile", "X Out@GRAD @repeat_times", "X@GRAD"},
    {"reverse split_with_num split", "Out@GRAD @axis", "X@GRAD"},
    {"stack fold unfold", "X Y@GRAD", "X@GRAD"},
    {"unstack", "Y@GRAD", "X@GRAD"},
    {"diagonal trace", "Input Out@GRAD", "Input@GRAD"},
    {"roll", "X Out@GRAD @shifts", "X@GRAD"},
    {"pad", "X Out@GRAD @pad_value", "X@GRAD"},
    {"pad3d", "X Out@GRAD @paddings", "X@GRAD"},
    {"crop", "X Out@GRAD @offsets", "X@GRAD"},
    {"im2sequence sequence_expand", "X Y Out@GRAD", "X@GRAD"},
    {"slice", "Input Out@GRAD @starts @ends", "Input@GRAD"},
    {"strided_slice", "Input Out@GRAD @starts @ends @strides", "Input@GRAD"},
    {"set_value", "Out@GRAD", "Input@GRAD"},
    {"set_value_with_tensor", "ValueTensor Out@GRAD @starts @ends @steps",
     "Input@GRAD ValueTensor@GRAD"},
    {"gather", "X Index Out@GRAD @axis", "X@GRAD"},
    {"gather_nd index_sample index_select", "X Index Out@GRAD", "X@GRAD"},
    {"index_add", "Index AddValue Out@GRAD", "X@GRAD AddValue@GRAD"},
    {"index_put", "x indices value out@GRAD", "x@GRAD value@GRAD"},
    {"masked_select", "X Mask Y@GRAD", "X@GRAD"},
    {"scatter", "Ids Updates Out@GRAD", "X@GRAD Updates@GRAD"},
    {"scatter_nd_add", "Index Updates Out@GRAD", "X@GRAD Updates@GRAD"},
    {"take_along_axis", "Input Index Result@GRAD", "Input@GRAD"},
    {"put_along_axis", "Input Index Value Result Result@GRAD", "Input@GRAD Value@GRAD"},
    {"repeat_interleave_with_tensor_index", "X RepeatsTensor Out@GRAD", "X@GRAD"},
    {"multiplex", "X Ids Out@GRAD", "X@GRAD"},
    {"embedding", "Ids W Out@GRAD", "W@GRAD"},
    {"lookup_table", "W Ids Out@GRAD", "W@GRAD"},
    {"conv2d conv3d depthwise_conv2d conv3d_transpose", "Input Filter Output@GRAD",
     "Input@GRAD Filter@GRAD"},
    {"conv2d_transpose depthwise_conv2d_transpose", "Input Filter Output@GRAD @output_size",
     "Input@GRAD Filter@GRAD"},
    {"deformable_conv", "Input Offset Filter Mask Output@GRAD",
     "Input@GRAD Offset@GRAD Filter@GRAD Mask@GRAD"},
    {"pool2d", "X Out Out@GRAD @ksize", "X@GRAD"},
    {"max_pool2d_with_index max_pool3d_with_index", "X Mask Out@GRAD", "X@GRAD"},
    {"batch_norm", "X Scale Bias MeanOut VarianceOut SavedMean SavedVariance ReserveSpace Y@GRAD",
     "X@GRAD Scale@GRAD Bias@GRAD"},
    {"sync_batch_norm", "X Scale Bias SavedMean SavedVariance ReserveSpace Y@GRAD",
     "X@GRAD Scale@GRAD Bias@GRAD"},
    {"layer_norm", "X Scale Bias Mean Variance Y@GRAD", "X@GRAD Scale@GRAD Bias@GRAD"},
    {"group_norm", "X Scale Bias Y Mean Variance Y@GRAD", "X@GRAD Scale@GRAD Bias@GRAD"},
    {"instance_norm", "X Scale Bias SavedMean SavedVariance Y@GRAD", "X@GRAD Scale@GRAD Bias@GRAD"},
    {"affine_channel", "X Scale Bias Out@GRAD", "X@GRAD Scale@GRAD Bias@GRAD"},
    {"lrn", "X Out MidOut Out@GRAD", "X@GRAD"},
    {"dropout", "Mask Out@GRAD @dropout_prob", "X@GRAD"},
    {"nearest_interp linear_interp bilinear_interp bicubic_interp trilinear_interp",
     "X OutSize SizeTensor Scale Out@GRAD", "X@GRAD"},
    {"grid_sample", "X Grid Output@GRAD", "X@GRAD Grid@GRAD"},
    {"affine_grid", "Theta Output@GRAD @output_shape", "Theta@GRAD"},
    {"bilinear", "X Y Weight Out@GRAD", "X@GRAD Y@GRAD Weight@GRAD Bias@GRAD"},
    {"cvm", "X CVM Y@GRAD", "X@GRAD"},
    {"rnn", "Input PreState WeightList SequenceLength Out DropoutState Reserve Out@GRAD State@GRAD",
     "Input@GRAD PreState@GRAD WeightList@GRAD"},
    {"gru", "Input H0 Weight Bias BatchGate BatchResetHiddenPrev BatchHidden Hidden Hidden@GRAD",
     "Input@GRAD H0@GRAD Weight@GRAD Bias@GRAD"},
    {"gru_unit", "Input HiddenPrev Weight Bias Gate ResetHiddenPrev Hidden@GRAD",
     "Input@GRAD HiddenPrev@GRAD Weight@GRAD Bias@GRAD"},
    {"lstm", "Input H0 C0 Weight Bias Hidden Cell BatchGate BatchCellPreAct Hidden@GRAD",
     "Input@GRAD H0@GRAD C0@GRAD Weight@GRAD Bias@GRAD"},
    {"row_conv", "X Filter Out@GRAD", "X@GRAD Filter@GRAD"},
    {"sequence_pool", "X MaxIndex Out@GRAD", "X@GRAD"},
    {"sequence_conv", "X PaddingData Filter Out@GRAD", "X@GRAD PaddingData@GRAD Filter@GRAD"},
    {"roi_align psroi_pool", "X ROIs RoisNum Out@GRAD", "X@GRAD"},
    {"roi_pool", "X ROIs RoisNum Argmax Out@GRAD", "X@GRAD"},
    {"cross_entropy_with_softmax", "Label Softmax Loss@GRAD", "Logits@GRAD"},
    {"sigmoid_cross_entropy_with_logits", "X Label pos_weight Out@GRAD", "X@GRAD"},
    {"bce_loss", "X Label Out@GRAD", "X@GRAD"},
    {"nll_loss", "X Label Weight Total_weight Out@GRAD", "X@GRAD"},
    {"kldiv_loss", "X Target Loss@GRAD", "X@GRAD"},
    {"log_loss", "Predicted Labels Loss@GRAD", "Predicted@GRAD"},
    {"huber_loss", "Residual Out@GRAD", "X@GRAD Y@GRAD"},
    {"warpctc", "Logits LogitsLength WarpCTCGrad Loss@GRAD", "Logits@GRAD"},
    {"hsigmoid_loss", "X W Label PathTable PathCode Bias PreOut Out@GRAD",
     "X@GRAD W@GRAD Bias@GRAD"},
    {"yolo_loss", "X GTBox GTLabel GTScore ObjectnessMask GTMatchMask Loss@GRAD",
     "X@GRAD GTBox@GRAD GTLabel@GRAD GTScore@GRAD"},
    {"spectral_norm", "Weight U V Out@GRAD", "Weight@GRAD"},
    {"solve triangular_solve", "X Y Out Out@GRAD", "X@GRAD Y@GRAD"},
    {"baddbmm", "Input X Y Out@GRAD", "Input@GRAD X@GRAD Y@GRAD"},
    {"multi_dot renorm frame overlap_add", "X Out@GRAD", "X@GRAD"},
    {"matrix_power", "X Out Out@GRAD", "X@GRAD"},
    {"gumbel_softmax", "Out Out@GRAD", "X@GRAD"},
    {"median nanmedian", "X Out MedianIndex Out@GRAD", "X@GRAD"},
    {"det slogdet", "Input Out Out@GRAD", "Input@GRAD"},
    {"unpool", "X Indices Out Out@GRAD @output_size", "X@GRAD"},
    {"unpool3d", "X Indices Out Out@GRAD", "X@GRAD"},
    {"segment_pool", "X SegmentIds Out SummedIds Out@GRAD", "X@GRAD"},
    {"send_u_recv", "X Src_index Dst_index Out Dst_count Out@GRAD", "X@GRAD"},
    {"send_ue_recv", "X Y Src_index Dst_index Out Dst_count Out@GRAD", "X@GRAD Y@GRAD"},
    {"send_uv", "x y src_index dst_index out@GRAD", "x@GRAD y@GRAD"},
    {"print", "Out@GRAD", "In@GRAD"},
    {"masked_fill", "x mask value out@GRAD", "x@GRAD value@GRAD"},
    {"copysign swiglu", "x y out@GRAD", "x@GRAD y@GRAD"},
    {"rint", "out@GRAD", "x@GRAD"},
    {"cummax cummin", "x indices out@GRAD", "x@GRAD"},
    {"max_with_index min_with_index", "x values indices values@GRAD", "x@GRAD"},
    {"expand", "X Out@GRAD @shape", "X@GRAD"},
    {"einsum", "XShape InnerCache Out@GRAD", "Operands@GRAD"},
};

static Strings split_words(Context *context, const char *text) {
    Strings words = {0};
    while (*text) {
        const size_t length = strcspn(text, " ");
        PUSH(context, &words, string_copy(context, text, length));
        text += length + (text[length] == ' ');
    }
    return words;
}

static void add_row(Map *table, const Row *row) {
    Context *context = table->context;
    const Strings names = split_words(context, row->names);
    PirMapping mapping = {.operands = split_words(context, row->operands),
                          .results = split_words(context, row->results),
                          .attributes = split_words(context, row->attributes)};
    EACH(index, names) {
        const char *word = names.items[index];
        const size_t length = strcspn(word, ">");
        const char *name = string_copy(context, word, length);
        assert(!map_get(table, name));
        mapping.type = word[length] ? word + length + 1 : word;
        map_put(table, name, COPY_ARRAY(context, PirMapping, &mapping, 1));
    }
}

static void add_gradient_row(Map *table, const GradientRow *row) {
    Context *context = table->context;
    const Strings names = split_words(context, row->names);
    PirMapping mapping = {.operands = split_words(context, row->operands),
                          .results = split_words(context, row->results)};
    EACH(index, names) {
        const PirMapping *forward = map_get(table, names.items[index]);
        assert(forward);
        mapping.type = string_printf(context, "%s_grad", forward->type);
        mapping.attributes = forward->attributes;
        map_put(table, string_printf(context, "%s_grad", names.items[index]),
                COPY_ARRAY(context, PirMapping, &mapping, 1));
    }
}

Map pir_table_index(Context *context) {
    Map table = {.context = context};
    for (size_t index = 0; index < COUNT_OF(rows); index++) {
        add_row(&table, &rows[index]);
    }
    for (size_t index = 0; index < COUNT_OF(gradient_rows); index++) {
        add_gradient_row(&table, &gradient_rows[index]);
    }
    return table;
}
