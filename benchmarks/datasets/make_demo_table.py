"""Make the table that `weakspot demo` audits, from the Adult files."""

from pathlib import Path

import polars as pl

from benchmarks.datasets.real import adult_predictions

TARGET = Path(__file__).parents[2] / "src" / "weakspot" / "demo" / "adult.parquet"

if __name__ == "__main__":
    table = adult_predictions("age < 50 AND hours_per_week >= 35").with_columns(
        pl.col("score").round(4)
    )
    table.write_parquet(TARGET, compression_level=19)
    print(f"Wrote {table.height:,} rows to {TARGET}")
