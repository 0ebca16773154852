"""Tests of flows: read from `*.test.yaml`, and run with nothing real behind them."""
