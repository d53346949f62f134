"""Whether a user clicks, from the items that they have seen and a few counts."""

from typing import Any

from paddle.fluid import layers
from paddlerec.core import metrics
from paddlerec.core.model import ModelBase
from paddlerec.core.utils import envs


def setting(name: str) -> Any:
    return envs.get_global_env("hyper_parameters." + name)


class Model(ModelBase):
    def net(self, inputs: Any, is_infer: bool = False) -> None:
        counts, click, *slots = inputs
        table = {"size": [setting("vocabulary"), 4], "is_sparse": True, "param_attr": "table"}
        table["is_distributed"] = envs.get_fleet_mode().upper() == "PSLIB"
        pooled = [layers.sequence_pool(layers.embedding(slot, **table), "sum") for slot in slots]
        hidden = layers.fc(layers.concat([*pooled, counts], 1), 8, act="tanh")
        if setting("dropout"):
            hidden = layers.dropout(hidden, setting("dropout"), is_test=is_infer)
        chances = layers.fc(hidden, 2, act="softmax", name="chances")
        self._cost = layers.mean(layers.cross_entropy(chances, click))
        results = self._infer_results if is_infer else self._metrics
        results["LOSS"] = self._cost
        if setting("metric_classes"):
            results["auc"] = metrics.AUC(chances, click, num_thresholds=200)
            results["recall"] = metrics.RecallK(chances, click, k=1)
            results["precision"] = metrics.PrecisionRecall(chances, click, 2)
        else:
            window = setting("window")
            auc, recent, _ = layers.auc(chances, click, num_thresholds=200, slide_steps=window)
            results.update(BATCH_AUC=recent, AUC=auc)
