"""Results as pandas tables. pandas is imported only when one is asked for, so the commands start without it."""

from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]


def data_frame(columns: Mapping[str, Any]) -> "pd.DataFrame":
    """A copy of numpy and Arrow columns."""
    import pandas as pd

    return pd.DataFrame(
        {name: column.to_pandas() if isinstance(column, pa.Array) else column for name, column in columns.items()}
    )


class Records(list[Row]):
    """A small table, as a dict for each row. None and NaN are missing."""

    def to_pandas(self) -> "pd.DataFrame":
        def number(cell: Any) -> Any:
            return float("nan") if cell is None else float(cell) if isinstance(cell, Decimal) else cell

        return data_frame({name: [number(row[name]) for row in self] for name in (self[0] if self else ())})
