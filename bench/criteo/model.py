"""A click model of the size of PaddleRec's own `dnn` for Criteo. Its inference only counts clicks,
which leaves the time that reading takes."""

from typing import Any

from paddle.fluid import layers
from paddlerec.core.model import ModelBase
from paddlerec.core.utils import envs


class Model(ModelBase):
    def net(self, inputs: Any, is_infer: bool = False) -> None:
        dense, click, *slots = inputs
        if is_infer:
            self._infer_results["CLICKS"] = layers.reduce_sum(click)
            return
        size = [envs.get_global_env("hyper_parameters.vocabulary"), 9]
        found = [layers.embedding(slot, size, is_sparse=True, param_attr="table") for slot in slots]
        hidden = layers.concat([layers.sequence_pool(rows, "sum") for rows in found] + [dense], 1)
        for width in (512, 256, 128, 32):
            hidden = layers.fc(hidden, width, act="relu")
        chances = layers.fc(hidden, 2, act="softmax")
        self._cost = layers.mean(layers.cross_entropy(chances, click))
        auc, recent, _ = layers.auc(chances, click, num_thresholds=4096, slide_steps=20)
        self._metrics.update(LOSS=self._cost, BATCH_AUC=recent, AUC=auc)
