"""Every trip of the fleet as Parquet tables, and the work that fills and replays them."""
