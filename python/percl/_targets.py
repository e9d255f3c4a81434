"""What the rows are to predict, in the forms that the library takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrow import Column
from ._library import MULTILABEL, REGRESSION, call
from ._objects import Data, pointer


@dataclass
class Targets:
    task: str
    values: NDArray[Any]  # [rows, targets], or a class's index a row
    classes: list[str]

    def columns(self) -> list[Column]:
        if not self.classes:
            return [Column.of_values(values) for values in self.values.T]
        words = Column.of_texts(self.classes, np.arange(len(self.classes)))
        return [Column.of_categories(self.values, words)]

    def add_to(self, data: Data) -> Data:
        if len(self.values) != data.rows:
            raise ValueError(f"y has {len(self.values)} rows, but X has {data.rows}")
        if self.classes:
            call("data_set_labels", data, pointer(self.values, np.int32), len(self.classes))
            data.set_names((), self.classes)
        else:
            task = REGRESSION if self.task == "regression" else MULTILABEL
            values = pointer(self.values, np.float64)
            call("data_set_targets_f64", data, task, values, self.values.shape[1])
        return data
